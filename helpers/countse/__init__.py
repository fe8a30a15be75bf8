"""CountSE: soft exemplars from a word, and two detectors that learn to count with them."""

from helpers.countse.settings import CountSESettings

__all__ = ["CountSESettings"]
