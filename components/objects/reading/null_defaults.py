"""Helm 4 drops a chart's defaults that are null, and Helm 3 keeps them. A template with `hasKey` can tell."""

import gzip
import io
import tarfile
from typing import Any

from ...documents import to_yaml
from . import ReadError
from .documents import read_documents


def without_null_defaults(archive: bytes, name: str) -> bytes:
    """Returns a copy of the chart that both render alike. No value that is passed to Helm can achieve that."""
    copy = io.BytesIO()
    try:
        with tarfile.open(fileobj=io.BytesIO(archive)) as old, tarfile.open(fileobj=copy, mode="w") as new:
            for member in old:
                file = old.extractfile(member)
                content = file.read() if file else b""
                if member.name == f"{name}/values.yaml":
                    documents = read_documents(content, member.name, is_editable=False)
                    content = to_yaml(*(_without_nulls(each.value) for each in documents)).encode()
                    member.size = len(content)
                new.addfile(member, io.BytesIO(content))
    except tarfile.TarError:
        raise ReadError("is not a chart. Check its version and sha256.") from None
    # With no time in it, the copy keeps its checksum, and so its place in the project.
    return gzip.compress(copy.getvalue(), compresslevel=1, mtime=0)


def _without_nulls(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(item) for key, item in value.items() if item is not None}
