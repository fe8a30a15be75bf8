"""Where the notebooks and the figures are: beside the package in a clone, and inside it in a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_HOME = _PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent
NOTEBOOKS, FIGURES = _HOME / "notebooks", _HOME / "figures"
