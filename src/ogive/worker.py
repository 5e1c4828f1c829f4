"""The first thing that a local worker process does. It stands apart so that nothing heavy is imported before it."""

import os
import signal
import threading
import time
from contextlib import suppress

import psutil


def follow(parent_id: int) -> None:
    """Leaves Ctrl-C to the parent, and ends with the parent even if that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent_id,), daemon=True).start()


def _end_with(parent_id: int) -> None:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
