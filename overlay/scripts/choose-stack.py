"""Starts nvidia-stack from the overlay, before it is installed. With no command named, it runs `choose`."""

import runpy
import sys
from pathlib import Path

if len(sys.argv) == 1 or sys.argv[1].startswith("-"):
    sys.argv.insert(1, "choose")
# A cache of bytecode would be an untracked file in a repository that git syncs.
sys.dont_write_bytecode = True
runpy.run_path(str(Path(__file__).resolve().parent.parent / "dev-util/nvidia-stack/files"), run_name="__main__")
