"""Pictures, drawn with Pillow in a few milliseconds so that they can follow a slider."""
