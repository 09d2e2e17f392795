"""What is made of a pipeline's events: tables, pictures, videos and labels. An output gets paths and events only."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class WriteMode(NamedTuple):
    """What the user allows to be done to files that exist."""

    overwrite: bool
    """Replace them. A resumed run has this from the run that it continues."""
    resume: bool
    extend_only: bool
    """The run resumes an output that has no log, so it may only compare and add."""

    def keeps(self, path: Path, done: bool) -> bool:
        """Tell whether a file that is made from one source, which an earlier run may have `done`, can stay."""
        return (done or self.extend_only) and path.exists()


class Output:
    """Override the calls that you need; they come in this order. The same events must give the same files."""

    def targets(self) -> Iterable[Path]:
        """List, once each, the files to write. If their names are not known yet, list those that could be replaced."""
        return ()

    def open(self, mode: WriteMode) -> None:
        """Get ready for the first result. Touch no file sooner: a run without a result leaves all as it was."""
        self.mode = mode

    def handle(self, event: object) -> None:
        """Take the next event, of any kind."""

    def close(self, finished: bool) -> None:
        """Complete the output and let go of it. The run is not `finished` after a stop or an error."""

    def summary(self) -> str:
        """Return a few words for the closing line, such as "3 events"."""
        return ""
