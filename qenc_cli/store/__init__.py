"""Records and files on disk. Loading them executes nothing."""
