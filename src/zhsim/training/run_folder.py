"""The state of an unfinished run, in `OUTPUT/_run`. The finished model takes its place."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from ..configuration.saving import STAGING_PREFIX, atomic_folder, is_empty_folder
from ..io.digests import digest
from ..io.outputs import read_record

DIGEST_KEY = "training_run"  # in a finished model's config
SIZE_KEYS = ("data", "count of processes")  # every run's settings have these

_COMPLETE = "complete"


class RunFolder:
    """`digest` stands for the run's settings and data, once it is open."""

    def __init__(self, output: Path) -> None:
        self.output = output
        self.folder = output / "_run"  # Hub uploads by Trainer skip names that start with an underscore
        self._settings_file = self.folder / "settings.json"

    def check_free(self, resume: bool) -> None:
        """Refuse a folder that holds anything but a run which is to be resumed."""
        if self._unfinished():
            if not resume:
                raise FileExistsError(
                    f"{self.output} holds an unfinished run. Pass `resume=True`, or remove the folder."
                )
        elif self.output.exists() and not (resume and self._finished()) and not is_empty_folder(self.output):
            what = "an empty folder or a run to resume" if resume else "an empty folder"
            raise FileExistsError(f"{self.output} already exists and is not {what}. Choose a new name.")

    def open(self, settings: dict[str, Any]) -> bool:
        """Start a run, or check that it is the same one, and tell whether it has work left."""
        settings = json.loads(json.dumps(settings, default=str))
        self.digest = digest([json.dumps(settings, sort_keys=True)])
        if earlier := self._unfinished():
            if changed := [name for name in earlier | settings if earlier.get(name) != settings.get(name)]:
                raise ValueError(
                    f"The run in {self.output} had another {changed[0]}: {earlier.get(changed[0])}, not "
                    f"{settings.get(changed[0])}. Resume it with the same command, or choose a new folder."
                )
            for checkpoint in self.folder.glob("checkpoint-*"):
                if not (checkpoint / _COMPLETE).exists():
                    shutil.rmtree(checkpoint)
        elif finished := self._finished():
            if finished[DIGEST_KEY] != self.digest:
                raise FileExistsError(
                    f"{self.output} holds the finished model of a run with other data or settings. Choose a new name."
                )
            return False
        else:
            with atomic_folder(self.folder) as staging:
                (staging / self._settings_file.name).write_text(json.dumps(settings, indent=2), encoding="utf-8")
        return True

    def last_checkpoint(self) -> str | None:
        complete = [marker.parent for marker in self.folder.glob(f"checkpoint-*/{_COMPLETE}")]
        return max(map(str, complete), key=lambda name: int(name.rpartition("-")[2]), default=None)

    def close(self) -> None:
        # In one rename, so that a kill leaves no `_run` without its settings.
        with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=self.output) as discarded:
            self.folder.rename(Path(discarded, self.folder.name))

    def _unfinished(self) -> dict[str, Any] | None:
        return read_record(self._settings_file, *SIZE_KEYS)

    def _finished(self) -> dict[str, Any] | None:
        return read_record(self.output / "config.json", DIGEST_KEY)


def mark_complete(folder: str, step: int) -> None:
    """Trainer writes a checkpoint in place, so only this mark tells it from one that a kill cut short."""
    Path(folder, f"checkpoint-{step}", _COMPLETE).touch()
