"""What `python -m helpers bench` times."""
