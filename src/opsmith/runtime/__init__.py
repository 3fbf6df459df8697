"""Compiling, caching and launching: the JIT, dispatch, threads and output memory."""
