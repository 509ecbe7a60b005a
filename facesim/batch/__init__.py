"""Tables and folders of photos in; scores, results and reports out."""
