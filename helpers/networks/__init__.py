"""Devices, weights and the cache, and the frozen networks other than SAM."""
