"""Work on a whole gallery: the audit, checks and repairs, erasure, and the switch to another embedder."""
