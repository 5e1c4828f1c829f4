"""The explorer's page in a notebook, with the kernel's messages in place of a WebSocket."""

from typing import Any

import anywidget

from ogive.explorer.assets import asset, script
from ogive.explorer.page import Job, View
from ogive.explorer.session import Session
from ogive.explorer.workbench.bench import Bench
from ogive.model.posterior import Posterior


class Explorer(anywidget.AnyWidget):
    _esm = script("widget.js")
    _css = asset("explorer.css")

    def __init__(self, start: View | Job) -> None:
        super().__init__()
        self._session = Session(start)
        self.on_msg(self._answer)

    @property
    def posterior(self) -> Posterior:
        """The model on the workbench, with the points that are switched on. It waits for a running fit."""
        bench = self._session.finish()
        assert isinstance(bench, Bench)
        return bench.work.require_posterior()

    def _answer(self, _: Any, event: Any, buffers: Any) -> None:
        self.send(self._session.handle(event))
