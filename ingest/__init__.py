"""Where posts come from: one module a source, behind `source.Source`."""
