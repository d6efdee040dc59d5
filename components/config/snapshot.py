"""Looks into a snapshot of etcd, which is a bbolt database, for objects that are encrypted at rest."""

import mmap
import shutil
import struct
import tempfile
from collections.abc import Iterator
from typing import IO

_ENCRYPTED = b"k8s:enc:"
_PAGE_HEADER, _ELEMENT, _BUCKET_HEADER = 16, 16, 16
_BRANCH_PAGE = 1
#: The length of a revision, which is the key in the database. That of a deletion has one byte more.
_REVISION = 17
#: The fields of etcd's KeyValue message.
_KEY, _VALUE = 1, 5


def encrypted_objects(snapshot: IO[bytes]) -> int:
    """Returns the number of encrypted objects. Raises ValueError if the database cannot be read."""
    if not _mentions_encryption(snapshot):
        return 0
    # The mention may be in an earlier revision, or in a page that is free.
    snapshot.seek(0)
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(snapshot, copy)
        copy.flush()
        with mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ) as database:
            try:
                return _count_encrypted(database)
            except (struct.error, LookupError, RecursionError) as error:
                raise ValueError("not a database of etcd's") from error


def _mentions_encryption(snapshot: IO[bytes]) -> bool:
    end_of_last = b""
    while block := snapshot.read(1 << 20):
        if _ENCRYPTED in end_of_last + block:
            return True
        end_of_last = block[-len(_ENCRYPTED) :]
    return False


def _count_encrypted(database: mmap.mmap) -> int:
    (page_size,) = struct.unpack_from("<I", database, _PAGE_HEADER + 8)
    # Each of the first two pages names a root. The one with the later transaction is current.
    headers = [struct.unpack_from("<16xQ24xQ", database, start + _PAGE_HEADER) for start in (0, page_size)]
    root, _ = max(headers, key=lambda header: header[1])
    bucket = dict(_entries(database, root * page_size, page_size))[b"key"]
    (first_page,) = struct.unpack_from("<Q", bucket)
    if first_page:
        revisions = _entries(database, first_page * page_size, page_size)
    else:
        # A small bucket holds its one page itself.
        revisions = _entries(bucket, _BUCKET_HEADER, page_size)
    is_encrypted = {}
    for revision, message in revisions:
        fields = _byte_fields(message)
        is_encrypted[fields[_KEY]] = len(revision) == _REVISION and fields.get(_VALUE, b"").startswith(_ENCRYPTED)
    return sum(is_encrypted.values())


def _entries(data: mmap.mmap | bytes, page: int, page_size: int) -> Iterator[tuple[bytes, bytes]]:
    """The keys and values under the page at that offset, in the order of the keys."""
    flags, count = struct.unpack_from("<HH", data, page + 8)
    for index in range(count):
        element = page + _PAGE_HEADER + index * _ELEMENT
        if flags & _BRANCH_PAGE:
            (child,) = struct.unpack_from("<8xQ", data, element)
            yield from _entries(data, child * page_size, page_size)
        else:
            offset, key_size, value_size = struct.unpack_from("<4xIII", data, element)
            key_end = element + offset + key_size
            yield data[element + offset : key_end], data[key_end : key_end + value_size]


def _byte_fields(message: bytes) -> dict[int, bytes]:
    """Returns the byte fields of a protobuf message whose other fields are all integers."""
    fields, position = {}, 0
    while position < len(message):
        tag, position = _varint(message, position)
        number, position = _varint(message, position)
        has_length = tag & 7 == 2
        if has_length:
            fields[tag >> 3] = message[position : position + number]
            position += number
    return fields


def _varint(message: bytes, position: int) -> tuple[int, int]:
    """Returns the number, and the position after it."""
    number = shift = 0
    while True:
        byte = message[position]
        number |= (byte & 0x7F) << shift
        position, shift = position + 1, shift + 7
        if byte < 0x80:
            return number, position
