"""What a fit tells while it runs."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Progress:
    """Where a fit stands after an iteration. Errors are root mean squares per cell."""

    iteration: int
    seconds: float
    rmse: float | None
    holdout_rmse: float | None

    def __str__(self) -> str:
        errors = (("rmse", self.rmse), ("held-out", self.holdout_rmse))
        known = ", ".join(f"{name} {value:.5g}" for name, value in errors if value is not None)
        return f"iteration {self.iteration} after {self.seconds:.1f} s: {known}"


@dataclass
class Listener:
    """Takes the engine's news, on the thread that called fit."""

    verbose: bool
    callback: Callable[[Progress], object] | None
    warnings: list[str] = field(default_factory=list)
    unprinted: Progress | None = None
    next_print: float = 0.0

    def __call__(self, news: dict[str, Any]) -> None:
        if "warning" in news:
            self.warnings.append(news["warning"])
            return
        self.unprinted = progress = Progress(**news)
        if progress.seconds >= self.next_print:
            # From a line a second down to one a minute, so that a night's log stays short.
            self.next_print = progress.seconds + min(max(progress.seconds / 10, 1), 60)
            self.print_latest()
        if self.callback is not None:
            self.callback(progress)

    def print_latest(self) -> None:
        if self.verbose and self.unprinted is not None:
            print(self.unprinted, file=sys.stderr, flush=True)
        self.unprinted = None
