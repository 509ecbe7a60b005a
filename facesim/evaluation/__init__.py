"""Evaluation on labelled people: error rates, calibration and the audit, and their reports."""
