"""The app's pages. Each page is a module with a `show` function."""
