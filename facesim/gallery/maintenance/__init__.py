"""Work on a whole gallery: the audit, checks and repairs, and embedding its crops again."""
