"""What the user passes, checked so that an error names the argument."""
