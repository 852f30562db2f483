"""Writes the xz format with no compression. xz has no such level, and its fastest level would take hours here."""

import struct
import zlib
from typing import IO

NO_CHECK = b"\0\0"
# The block has one filter, LZMA2, with a dictionary of 1 MiB.
BLOCK_HEADER = b"\x02\x00\x21\x01\x10\0\0\0"
CHUNK = 1 << 16


def crc(data: bytes) -> bytes:
    return struct.pack("<I", zlib.crc32(data))


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def padding(size: int) -> bytes:
    return bytes(-size % 4)


def store(source: IO[bytes], out: IO[bytes]) -> None:
    out.write(b"\xfd7zXZ\0" + NO_CHECK + crc(NO_CHECK))
    block_size = out.write(BLOCK_HEADER + crc(BLOCK_HEADER))
    content_size = 0
    while chunk := source.read(CHUNK):
        # The first chunk resets the dictionary.
        block_size += out.write(struct.pack(">BH", 2 if content_size else 1, len(chunk) - 1) + chunk)
        content_size += len(chunk)
    block_size += out.write(b"\0")
    out.write(padding(block_size))

    index = b"\0\x01" + varint(block_size) + varint(content_size)
    index += padding(len(index))
    footer = struct.pack("<I", len(index) // 4) + NO_CHECK
    out.write(index + crc(index) + crc(footer) + footer + b"YZ")
