"""The models: which files exist, and fetching, checking, tuning and loading them."""
