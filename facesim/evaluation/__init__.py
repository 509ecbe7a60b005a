"""Measuring on known people: error rates, calibration and the audit, with their wording."""
