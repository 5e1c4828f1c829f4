"""Makes users' text fit the room that a picture has for it."""

import textwrap

CHARACTER_WIDTH = 0.56  # as a share of the font's size


def characters_in(inches: float, size: float) -> int:
    return max(int(72 * inches / (CHARACTER_WIDTH * size)), 6)


def wrapped(text: str, characters: int, most_lines: int = 3) -> str:
    """Text that is still too long loses its middle, since names often differ only at one end."""
    if len(text) <= characters:
        return text
    for length in range(min(len(text), most_lines * characters), 0, -1):
        kept = text if length == len(text) else f"{text[: length // 2]}…{text[len(text) - (length - 1) // 2 :]}"
        lines = textwrap.wrap(kept, characters)
        if len(lines) <= most_lines:
            break
    return "\n".join(lines)
