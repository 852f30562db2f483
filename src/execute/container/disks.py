"""Watches the disks that contain the folders in the arguments, and prints an event when a disk is low or full.

The script runs until it is killed or has printed both events. A check at the end of a step would be too late, because a
compiler that has filled a disk removes its output.
"""

import json
import os
import sys
import time

# An event is printed when fewer than this many bytes are free. `step.sh` has the same limit for a full disk.
ROOM_BY_EVENT = {"disk-low": 1 << 30, "disk-full": 64 << 20}
# The pause between two checks is in seconds.
PAUSE = 0.02

unreported = dict(ROOM_BY_EVENT)
folders = [folder for folder in sys.argv[1:] if os.path.isdir(folder)]
while unreported:
    for folder in folders:
        disk = os.statvfs(folder)
        for event, room in list(unreported.items()):
            # A file system with no limit reports no blocks at all.
            if disk.f_blocks and disk.f_bavail * disk.f_frsize < room:
                print(json.dumps({"event": event, "folder": folder}), flush=True)
                del unreported[event]
    time.sleep(PAUSE)
