"""Files as people have them. `rows.read_rows` is the one place that reads one."""
