"""Writing a gallery to an archive, and reading archives and files of vectors into one."""
