"""Verification, identification, admission, enrollment and roster sync, shared by every front end."""
