"""People and their samples on disk. The functions here work inside a transaction that the caller opens."""
