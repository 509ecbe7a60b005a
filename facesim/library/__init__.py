"""The objects that a `Recognizer` hands out. They join the core with the front desk and the backups."""
