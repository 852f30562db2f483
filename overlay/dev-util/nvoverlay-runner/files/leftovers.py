"""Removes the files that tests leave behind.

Such files can hide a failure: a test that writes its own missing baseline fails once, and always passes after that.
"""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

# Python and CTest write these folders by themselves, and no outcome depends on them.
HARMLESS = ("__pycache__", "Testing")


class Leftovers:
    def __init__(self, folder: Path | None) -> None:
        """Records what is in the folder now. If `folder` is None, nothing is ever removed."""
        self._folder = folder
        self._known = {entry.path for entry in _below(str(folder))} if folder else set()

    def remove(self) -> list[str]:
        """Removes the new files and folders, and returns their paths."""
        if not self._folder:
            return []
        removed = []
        for entry in _below(str(self._folder)):
            if entry.path in self._known:
                continue
            with contextlib.suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    shutil.rmtree(entry.path)
                else:
                    os.unlink(entry.path)
                removed.append(os.path.relpath(entry.path, self._folder))
        return sorted(removed)


def _below(folder: str) -> Iterator[os.DirEntry[str]]:
    """Yields each folder before its contents. Links are not followed, and unreadable folders are ignored."""
    try:
        entries = [entry for entry in os.scandir(folder) if entry.name not in HARMLESS]
    except OSError:
        return
    for entry in entries:
        yield entry
        if entry.is_dir(follow_symlinks=False):
            yield from _below(entry.path)
