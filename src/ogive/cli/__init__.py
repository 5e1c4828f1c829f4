"""The `ogive` command. Its modules import the numerical libraries only once a command runs."""

import gc


def main() -> None:
    try:
        from ogive.cli.app import app

        app(prog_name="ogive")
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    finally:
        gc.freeze()  # spares the exit a walk over every imported object
