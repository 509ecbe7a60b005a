"""Video: its sources, names that hold from frame to frame, arrivals and departures, and their delivery."""
