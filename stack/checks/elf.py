"""Reads 64-bit ELF files, and finds their libraries in the way that ld.so does.
This module does not use ldd, because ldd can run the code of the file that it inspects.
"""

import mmap
import os
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import host

LIBCUDA = "libcuda.so.1"
SHT_DYNAMIC, DT_NEEDED, DT_RPATH, DT_RUNPATH = 6, 1, 15, 29
FATBIN_MAGIC, KIND_PTX, KIND_NATIVE = 0xBA55ED50, 1, 2
ENTRY = struct.Struct("<H2xIQ8xHHI8xQ8xQ")
# Each kind of GPU code has two signs that it contains a function. Uncompressed code contains the given text if it has
# a function. Compressed code has a function if it unpacks to more than the given number of bytes.
SIGNS_OF_A_FUNCTION = {KIND_PTX: (b"{", 80), KIND_NATIVE: (b".text.", 2400)}
SUFFIXES = {1 << 20: "a", 1 << 21: "f"}


@dataclass(frozen=True, order=True)
class Code:
    """One piece of GPU code in a fatbin, which is the container that nvcc puts into a program.
    nvoverlay reads the same headers in src/inventory/gpu_code.rs.
    """

    sm: int
    suffix: str
    # The version of PTX. The tuple is empty for machine code.
    ptx: tuple[int, ...]

    def __str__(self) -> str:
        return f"{'compute' if self.ptx else 'sm'}_{self.sm}{self.suffix}"


class Elf:
    def __init__(self, path: Path, source: "str | Elf") -> None:
        self.path = path
        # The setting through which this file was found, or the file whose RUNPATH or RPATH led to this file.
        self.source = source
        with path.open("rb") as file:
            self.data = data = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        magic, self.machine, start, count, names = struct.unpack_from("<6s12xH20xQ12xHH", data)
        if magic != b"\x7fELF\2\1":
            raise ValueError(path)
        sections = [struct.unpack_from("<II16xQQI", data, start + 64 * it) for it in range(count)]
        self.fatbins: list[range] = []
        self.tags: dict[int, list[str]] = {DT_NEEDED: [], DT_RPATH: [], DT_RUNPATH: []}
        for name, kind, offset, size, link in sections:
            if self.text(sections[names][2] + name) in (".nv_fatbin", "__nv_relfatbin"):
                self.fatbins.append(range(offset, min(offset + size, len(data))))
            for tag, value in struct.iter_unpack("<QQ", data[offset : offset + size] if kind == SHT_DYNAMIC else b""):
                if tag in self.tags:
                    self.tags[tag].append(self.text(sections[link][2] + value))

    def text(self, place: int) -> str:
        return os.fsdecode(self.data[place : self.data.find(b"\0", place)])

    def expand(self, folder: str) -> str:
        return folder.replace("${ORIGIN}", "$ORIGIN").replace("$ORIGIN", str(self.path.parent))

    @property
    def search_path(self) -> list[str]:
        """Returns the folders of the RUNPATH, or else of the RPATH. ld.so ignores the RPATH if there is a RUNPATH."""
        return [it for text in self.tags[DT_RUNPATH] or self.tags[DT_RPATH] for it in text.split(":")]

    @property
    def is_stub(self) -> bool:
        """Recognises the toolkit's stub of libcuda. A real libcuda needs the C library, and the stub needs nothing."""
        return not self.tags[DT_NEEDED] or self.path.resolve().parent.name == "stubs"

    def gpu_code(self) -> Iterator[Code]:
        """Yields the file's GPU code, but leaves out each fatbin that has no function.
        nvcc links such an empty fatbin, for its default GPU architecture, into every program.
        """
        for section in self.fatbins:
            place = section.start
            while place + 16 <= section.stop:
                magic, header, size = struct.unpack_from("<I2xHQ", self.data, place)
                start = place + max(header, 8)
                end = min(start + size, section.stop) if magic == FATBIN_MAGIC else place + 8
                entries = list(self.entries(start, end))
                if any(has_function for _, has_function in entries):
                    yield from (code for code, _ in entries)
                place = end + (section.start - end) % 8

    def entries(self, place: int, end: int) -> Iterator[tuple[Code, bool]]:
        while place + ENTRY.size <= end:
            kind, header, size, minor, major, sm, flags, unpacked = ENTRY.unpack_from(self.data, place)
            start, place = place + header, place + max(header + size, ENTRY.size)
            if kind in SIGNS_OF_A_FUNCTION:
                text, empty = SIGNS_OF_A_FUNCTION[kind]
                has_function = unpacked > empty if unpacked else self.data.find(text, start, min(place, end)) >= 0
                suffix = next((it for flag, it in SUFFIXES.items() if flags & flag), "")
                yield Code(sm, suffix, (major, minor) if kind == KIND_PTX else ()), has_function


def read(path: Path, source: str | Elf = "") -> Elf | None:
    try:
        return Elf(path, source) if path.is_file() else None
    except (OSError, ValueError, IndexError, OverflowError, struct.error):
        return None


@cache
def cached_libraries() -> list[tuple[str, str]]:
    return re.findall(r"(?m)^\t(\S+) \(.*\) => (.*)/", host.run_tool("ldconfig", "-p"))


def find(name: str, askers: Sequence[Elf] = (), more: Sequence[Path] = ()) -> Elf | None:
    """Finds a library by its name.
    `askers` lists the file that needs the library, then the file that needs that file, and so on.
    """
    folders: list[tuple[str, str | Elf]] = []
    has_runpath = bool(askers and askers[0].tags[DT_RUNPATH])
    for asker in [] if has_runpath else askers:
        folders += [(asker.expand(it), asker) for it in asker.search_path if not asker.tags[DT_RUNPATH]]
    if variable := os.environ.get("LD_LIBRARY_PATH"):
        folders += [(it, "LD_LIBRARY_PATH") for it in re.split("[:;]", variable)]
    if has_runpath:
        folders += [(askers[0].expand(it), askers[0]) for it in askers[0].search_path]
    folders += [(it, "ld.so.cache") for known, it in cached_libraries() if known == name]
    triplet = f"/usr/lib/{os.uname().machine}-linux-gnu"
    folders += [(str(it), "") for it in (triplet, "/lib64", "/usr/lib64", "/lib", "/usr/lib", *more)]
    files = (read(Path(folder, name), source) for folder, source in folders)
    return next((it for it in files if it and (not askers or it.machine == askers[0].machine)), None)


@dataclass(frozen=True)
class Loaded:
    # The program and the libraries that it loads. The program comes first, and libcuda is left out.
    files: list[Elf]
    # The name of each library that was not found, with a file that needs the library.
    missing: dict[str, Elf]
    libcuda: Elf | None


def load(path: Path, more: Sequence[Path] = ()) -> Loaded | None:
    if not (program := read(path)):
        return None
    chains, missing = [[program]], {}
    found: dict[str, Elf | None] = {}
    for chain in chains:
        for name in chain[0].tags[DT_NEEDED]:
            if name not in found:
                file = found[name] = find(name, chain, more)
                if name != LIBCUDA and file:
                    chains.append([file, *chain])
                elif name != LIBCUDA:
                    missing[name] = chain[0]
    # The CUDA runtime opens libcuda by itself. The runtime is either libcudart, or linked into each file with GPU code.
    runtimes = [it for it in chains if it[0].path.name.startswith("libcudart")] + [it for it in chains if it[0].fatbins]
    libcuda = found.get(LIBCUDA) or find(LIBCUDA, (runtimes or chains)[0])
    return Loaded([it[0] for it in chains], missing, libcuda)
