"""The state of an unfinished run, in `OUTPUT/_run`. The finished model takes its place."""

import json
import shutil
from pathlib import Path
from typing import Any

from ..configuration.staged_save import STAGING_PREFIX
from ..outputs import replacing

_COMPLETE = "complete"


class Workspace:
    def __init__(self, output: Path) -> None:
        self.output = output
        self.folder = output / "_run"  # Hub uploads by Trainer skip names that start with an underscore
        self._settings_file = self.folder / "settings.json"

    @property
    def is_finished(self) -> bool:
        return (self.output / "config.json").exists() and not self._settings_file.exists()

    def check_free(self, resume: bool) -> None:
        """Refuse a folder that holds anything but a run which is to be resumed."""
        if self._settings_file.exists():
            if not resume:
                raise FileExistsError(f"{self.output} holds an unfinished run. Pass --resume, or remove the folder.")
        elif self.output.exists() and (not self.output.is_dir() or any(map(self._is_foreign, self.output.iterdir()))):
            raise FileExistsError(f"{self.output} already exists and is not an empty folder. Choose a new name.")

    def open(self, settings: dict[str, Any]) -> None:
        """Start a run, or check that it is the same one. Checkpoints that a kill left unfinished are removed."""
        settings = json.loads(json.dumps(settings, default=str))
        for checkpoint in self.folder.glob("checkpoint-*"):
            if not (checkpoint / _COMPLETE).exists():
                shutil.rmtree(checkpoint)
        if self._settings_file.exists():
            earlier = json.loads(self._settings_file.read_text(encoding="utf-8"))
            if changed := [name for name in earlier | settings if earlier.get(name) != settings.get(name)]:
                raise ValueError(
                    f"The run in {self.output} had another {changed[0]}: {earlier.get(changed[0])}, not "
                    f"{settings.get(changed[0])}. Resume it with the same command, or choose a new folder."
                )
            return
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        with replacing(self._settings_file) as staged:
            staged.write_text(json.dumps(settings, indent=2), encoding="utf-8")

    def last_checkpoint(self) -> str | None:
        complete = [marker.parent for marker in self.folder.glob(f"checkpoint-*/{_COMPLETE}")]
        return max(map(str, complete), key=lambda name: int(name.rpartition("-")[2]), default=None)

    def close(self) -> None:
        self._settings_file.unlink()
        shutil.rmtree(self.folder)

    def _is_foreign(self, path: Path) -> bool:
        return path != self.folder and not path.name.startswith(STAGING_PREFIX)


def mark_complete(folder: str, step: int) -> None:
    """Trainer writes a checkpoint in place, so only this mark tells it from one that a kill cut short."""
    Path(folder, f"checkpoint-{step}", _COMPLETE).touch()
