"""Settings and words from the user, checked so that an error names the argument."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any, TypeVar

MAX_TEXT = 200  # characters: far beyond what the text encoders read, so their limits speak first
Chosen = TypeVar("Chosen")


class ArgumentTypeError(TypeError):
    """The user's mistake, which a command reports in one line. Any other TypeError is our bug."""


def number(default: float | None, low: float = -math.inf, high: float = math.inf) -> Any:
    """A setting between two limits, which must be a whole number if its default is."""
    return field(default=default, metadata={"range": (low, high)})


def check_numbers(settings: Any) -> None:
    """Checks each field that was declared with `number`. One whose default is None may stay so."""
    for setting in fields(settings):
        value, whole = getattr(settings, setting.name), isinstance(setting.default, int)
        if "range" not in setting.metadata or value is setting.default:
            continue
        low, high = setting.metadata["range"]
        is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
        if not (is_number and math.isfinite(value) and low <= value <= high):
            kind = "whole" if whole else "finite"
            limits = _in_words(low, high)
            raise ValueError(f"{setting.name} must be a {kind} number{limits}, not {value!r}.")


def _in_words(low: float, high: float) -> str:
    if high < math.inf:
        return f" from {low:g} to {high:g}"
    return f" of at least {low:g}" if low > -math.inf else ""


def parts_named(without: Any, parts: Sequence[str]) -> tuple[str, ...]:
    """The parts that `without` names, alone or in a list, in their own order."""
    named = list(without) if isinstance(without, tuple | list | set) else [without]
    if any(name not in parts for name in named):
        raise ValueError(f"without must name some of {tuple(parts)}, not {without!r}.")
    return tuple(name for name in parts if name in named)


def make_settings(
    kind: type[Chosen], values: dict[str, Any], of: str, parts: Sequence[str] = ()
) -> Chosen:
    """`parts` are the keywords that take a function. They are only named in the error."""
    known = [setting.name for setting in fields(kind)]  # type: ignore[arg-type]
    known = [name for name in known if name != "parts"]
    if unknown := sorted(values.keys() - known):
        functions = f" These take a function: {', '.join(parts)}." if parts else ""
        raise ArgumentTypeError(
            f"{unknown[0]!r} is not a setting of {of}. It has: {', '.join(known)}.{functions}"
        )
    return kind(**values)


def tidy_text(text: Any) -> str:
    """A name in lower case, with single spaces and no final full stop."""
    if not isinstance(text, str):
        raise ArgumentTypeError(
            f"text must be a string such as 'apples', not {type(text).__name__}."
        )
    name = " ".join(unicodedata.normalize("NFKC", text).lower().split()).rstrip(". ")
    if len(name) > MAX_TEXT:
        raise ValueError(
            f"text is too long, at {len(name):,} characters. Name the objects in a few words."
        )
    if not any(character.isalnum() for character in name):
        raise ValueError(
            f"text must name the objects to count, such as 'apples', not {text!r:.50}."
        )
    return name
