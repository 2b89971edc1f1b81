"""Temporary folders, named after their process so that another can clear up if it is killed."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=f"pavecast-{os.getpid()}-")


def remove_scratch(pid: int) -> None:
    with suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"pavecast-{pid}-*"):
            shutil.rmtree(folder, ignore_errors=True)
