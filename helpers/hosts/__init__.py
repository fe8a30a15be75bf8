"""The two detectors that host CountSE, and their trainer. Importing one loads PyTorch."""
