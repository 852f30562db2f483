"""Packs archives in NVIDIA's layout, and writes the redistrib feeds that describe them, below the last argument."""

import hashlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

Archive = dict[str, str]
Fill = Callable[[Path], None]

OUT = Path(sys.argv[-1])


def touch(top: Path, *paths: str) -> None:
    for path in paths:
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).write_text("/* stand-in */\n")


def copy(source: Path, top: Path, into: str, *patterns: str) -> None:
    """Copies the files that match, if any. The `products` of each spec later show whether a needed file is missing."""
    if found := [path for pattern in patterns for path in source.glob(pattern)]:
        (top / into).mkdir(parents=True, exist_ok=True)
        subprocess.run(["cp", "-a", *found, top / into], check=True)


def pack(product: str, path: str, top_name: str, fill: Fill) -> Archive:
    archive = OUT / product / path
    archive.parent.mkdir(parents=True, exist_ok=True)
    compressor = {".xz": "xz -0 -T0", ".gz": "gzip -1", ".zst": "zstd"}[archive.suffix]
    with tempfile.TemporaryDirectory() as work:
        top = Path(work, top_name)
        touch(top, "LICENSE")
        fill(top)
        subprocess.run(["tar", "-C", work, "-I", compressor, "-cf", archive, top_name], check=True)
    with archive.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {"relative_path": path, "sha256": digest, "size": str(archive.stat().st_size)}


def redist_archive(product: str, component: str, version: str, fill: Fill) -> Archive:
    top = f"{component}-linux-x86_64-{version}-archive"
    return pack(product, f"{component}/linux-x86_64/{top}.tar.xz", top, fill)


def feed(product: str, label: str, components: dict[str, tuple[str, object]]) -> None:
    body = {name: {"version": v, "linux-x86_64": files} for name, (v, files) in components.items()}
    (OUT / product / f"redistrib_{label}.json").write_text(json.dumps(body, indent=1))
