"""The page's script and style. A notebook loads one script with no imports, so its parts are joined here."""

from importlib.resources import files

_PARTS = ("dom.js", "marks.js", "gestures.js", "plot.js", "controls.js", "app.js")


def asset(name: str) -> str:
    return (files("ogive.explorer") / "static" / name).read_text("utf-8")


def script(transport: str) -> str:
    """`transport` names the last part, which connects the page to Python."""
    return "\n".join(map(asset, (*_PARTS, transport)))
