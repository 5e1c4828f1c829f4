"""Counts and lists in messages."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def and_more(count: int) -> str:
    """What follows a list that leaves out so many."""
    return f" and {count:,} more" if count > 0 else ""


def listed(names: Sequence[str], most: int = 15) -> str:
    return ", ".join(names[:most]) + and_more(len(names) - most)
