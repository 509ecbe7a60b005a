"""Sources of video, tracking, and the live session with its events. It knows nothing of visits."""
