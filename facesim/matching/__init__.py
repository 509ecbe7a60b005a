"""The arithmetic of deciding: pure NumPy, no I/O."""
