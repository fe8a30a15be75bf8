"""CountSE: soft exemplars from a word, and two detectors that learn to count with them."""
