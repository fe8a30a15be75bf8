"""The commands of `python -m helpers`. Each file has `add_arguments` and `run`."""
