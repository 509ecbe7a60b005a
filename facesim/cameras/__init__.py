"""Cameras: names that hold from frame to frame, arrivals and departures, and the guided capture."""
