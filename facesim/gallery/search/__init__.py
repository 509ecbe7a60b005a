"""Finding the people who are closest to a face, through the index that suits the database."""
