"""NumPy's promotion, ufuncs, functions and methods, on traced values."""
