"""The parts of the reference generator. The .md files here hold the text that does not come from the code."""
