"""SAM: its weights, the tuned encoder and decoder, and the Scene that remembers what they said."""

from helpers.sam.decoded import Candidates

__all__ = ["Candidates"]
