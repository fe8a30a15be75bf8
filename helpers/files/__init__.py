"""Photos and labels in, results out."""
