"""Writes the output of a process to the build log."""

import sys
import threading
import time

# Output is buffered for at most this many seconds, so that little is lost if the run is killed.
MAX_HOLD = 10
# At most this many bytes are buffered.
MAX_HELD = 1 << 20

_lock = threading.Lock()


class Log:
    """Writes output to the log as soon as it arrives."""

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
    """Writes output in blocks of whole lines under a heading, because other processes also write to the log."""

    def __init__(self, heading: str) -> None:
        self._heading = f"--- {heading}\n".encode(errors="backslashreplace")
        self._held = bytearray()
        self._held_since = time.monotonic()

    def write(self, chunk: bytes) -> None:
        """Buffers the chunk. A call with an empty chunk only checks whether it is time to write the buffer."""
        self._held += chunk
        if len(self._held) > MAX_HELD:
            # Cut between words, because nvoverlay hides secrets in the log and would not recognise half of a secret.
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
