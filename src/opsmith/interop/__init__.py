"""Each array library's meanings, as a thin tracer over the one graph."""
