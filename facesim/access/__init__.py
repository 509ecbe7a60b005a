"""Who may use a gallery, and the history of what they changed."""
