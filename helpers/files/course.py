"""Where the notebooks and figures are: beside the package in a clone, and inside it in a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_HOME = _PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent
NOTEBOOKS = _HOME / "notebooks"
FIGURES = _HOME / "figures"
