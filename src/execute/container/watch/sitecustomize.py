"""Logs each file and folder of a repository that Portage tries to read. Python loads this file when Portage starts."""

import os
import sys

LOG = os.environ["NVOVERLAY_READ_LOG"]
ROOTS = tuple(os.fsencode(os.environ["NVOVERLAY_READ_ROOTS"]).split(b":"))


def note(event: str, arguments: tuple[object, ...]) -> None:
    if event in ("open", "os.listdir", "os.scandir") and isinstance(arguments[0], (str, bytes, os.PathLike)):
        path = os.fsencode(arguments[0])
        if path.startswith(ROOTS) or b"/md5-cache/" in path:
            # Portage closes the descriptors of its children, so the log cannot stay open.
            with open(LOG, "ab") as log:
                log.write(path + b"\0")


sys.addaudithook(note)
