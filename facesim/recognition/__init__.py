"""Matching, admitting, enrolling and syncing, once each."""
