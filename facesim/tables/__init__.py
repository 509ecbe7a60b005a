"""Reading and writing users' tables and photo folders, for batch and enrollment alike."""
