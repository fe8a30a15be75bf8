"""One split and one class of those that a data set has. Neither is ever pooled or guessed."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from helpers.files.labels.records import Labels


def usual_split(name: str) -> str | None:
    """Which of train, val and test a name such as Train, val2017 or obj_valid_data stands for."""
    pattern = r"(?:obj_|autosplit_)?(train|val|test)(?:ing|id|idation)?[-_]?(?:\d*|data|set|dev\d*)"
    match = re.fullmatch(pattern, name.lower())
    return match[1] if match else None


def choose_split(splits: Collection[str], wanted: str | None) -> str:
    """`splits` holds "" for photos that belong to none."""
    if wanted is None and len(splits) == 1:
        return next(iter(splits))
    if wanted is not None:
        if wanted in splits:
            return wanted
        alike = [split for split in splits if usual_split(split) == (usual_split(wanted) or wanted)]
        if len(alike) == 1:
            return alike[0]
    names = ", ".join(sorted(filter(None, splits)))
    if not names:
        raise ValueError("It has no splits, so leave out --split.")
    raise ValueError(f"Choose one split with --split: it has {names}.")


def choose_class(
    objects: Counter[str], names: Mapping[str, str], wanted: str | None, labels: Labels
) -> tuple[set[str], str]:
    """The class numbers to read, and their name. `objects` counts the labels by class number."""
    titles = {number: f"{number} {names.get(number, '')}".strip() for number in objects or names}
    if wanted is None:
        chosen = set(titles)
    elif wanted in titles:
        chosen = {wanted}
    else:
        chosen = {number for number in titles if names.get(number) == wanted}
    in_order = sorted(titles, key=lambda number: (len(number), number))
    if len({names.get(number, number) for number in chosen}) != 1:
        if wanted is None and not objects:
            return set(), ""
        raise ValueError(
            "Choose one class with --category, by its number or name: "
            f"the labels have {', '.join(titles[number] for number in in_order) or 'none'}."
        )
    labels.notes.append(f"Class: {', '.join(titles[number] for number in sorted(chosen))}")
    others = [
        f"{titles[number]} ({objects[number]})" for number in in_order if number not in chosen
    ]
    if others:
        labels.notes.append(f"Labels of other classes, not read: {', '.join(others)}")
    return chosen, names.get(min(chosen), "")
