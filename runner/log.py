"""How the output of a process gets into the build log."""

import sys
import threading
import time

# In seconds. Output is held no longer than this, so that a run that is killed loses little of it.
MAX_HOLD = 10
# In bytes. No more than this is held.
MAX_HELD = 1 << 20

_lock = threading.Lock()


class Log:
    """Passes output on as it comes."""

    def write(self, chunk: bytes) -> None:
        with _lock:
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()

    def close(self) -> None:
        pass


class NoLog(Log):
    def write(self, chunk: bytes) -> None:
        pass


class SharedLog(Log):
    """Passes output on in blocks of whole lines under a heading, since other processes write to the log too."""

    def __init__(self, heading: str) -> None:
        self._heading = f"--- {heading}\n".encode(errors="backslashreplace")
        self._held = bytearray()
        self._held_since = time.monotonic()

    def write(self, chunk: bytes) -> None:
        """An empty chunk only lets time pass."""
        self._held += chunk
        if len(self._held) > MAX_HELD:
            # nvoverlay hides secrets in the log, and would not know half of one.
            self._release(self._held.rfind(b"\n") + 1 or self._held.rfind(b" ") + 1 or len(self._held))
        elif time.monotonic() > self._held_since + MAX_HOLD:
            self._release(self._held.rfind(b"\n") + 1)

    def close(self) -> None:
        self._release(len(self._held))

    def _release(self, size: int) -> None:
        if size:
            super().write(self._heading + self._held[:size].removesuffix(b"\n") + b"\n")
        del self._held[:size]
        self._held_since = time.monotonic()
