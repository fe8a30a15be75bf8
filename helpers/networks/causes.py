"""A library's error, cut down to fit inside a message of ours."""

import re


def first_sentence(error: BaseException) -> str:
    """Without its full stop."""
    text = str(error).strip() or type(error).__name__
    return re.split(r"\n|\.\s|\.$", text)[0]
