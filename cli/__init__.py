"""The `tocsin` command: parses, wires the parts together, prints."""
