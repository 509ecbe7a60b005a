"""Archives of a gallery, and their encryption."""
