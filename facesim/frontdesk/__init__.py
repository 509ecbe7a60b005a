"""The application on top of the core: cameras, visits, attendance, the review queue, learning and events."""
