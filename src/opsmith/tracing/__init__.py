"""Running a Python function on stand-ins, to learn its graph and all that it reads."""
