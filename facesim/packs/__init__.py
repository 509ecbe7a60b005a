"""The models: which files exist, and fetching, checking and loading them."""
