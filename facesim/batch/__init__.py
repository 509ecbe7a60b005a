"""Batch verification: scoring tables and folders of photos, and writing the results and reports."""
