"""Files to pixels: decoding whatever a user calls a photo."""
