"""Every lab of the course, and the pictures that go with them: `helpers.labs`."""

from helpers.classroom.count_lab import OwnPhotoLab, count_lab
from helpers.classroom.lab import Lab

__all__ = ["Lab", "OwnPhotoLab", "count_lab"]
