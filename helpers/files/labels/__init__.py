"""Labels in, a file for each layout. Each has `read(folder, ...)`, which returns `Labels`."""
