"""A file may hold several pictures. Then the user chooses, since a guess would go unnoticed."""

from collections.abc import Sequence


class SeveralPictures(ValueError):
    def __init__(self, part: str, numbers: Sequence[int]) -> None:
        if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
            listed = f"{numbers[0]} to {numbers[-1]}"
        else:
            listed = ", ".join(map(str, numbers))
        super().__init__(f"It holds {len(numbers)} {part}s, numbered {listed}.")
        self.argument = f"{part}={numbers[0]}"


def choose(part: str, numbers: Sequence[int], wanted: int | None) -> int:
    """The number of the wanted page or band, which may be left out if there is only one."""
    if wanted is None and len(numbers) > 1:
        raise SeveralPictures(part, numbers)
    if wanted is not None and wanted not in numbers:
        raise ValueError(f"It has no {part} {wanted!r}, only {numbers[0]} to {numbers[-1]}.")
    return numbers[0] if wanted is None else int(wanted)
