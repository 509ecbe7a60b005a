"""Frames from recordings, streams and local cameras. It knows nothing about faces."""
