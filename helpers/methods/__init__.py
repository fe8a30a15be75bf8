"""Running a method as the user asks: presets, thresholds, parts of their own, and tiles."""
