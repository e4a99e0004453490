"""One module to a command, named after it."""
