"""A fitted model as plain arrays, so that a saved result does not depend on the code that fits.

The names and fields of the classes marked `storable` are part of the saved format.
"""

import dataclasses
import io
import json
from typing import Any, TypeVar

import numpy as np

Kind = TypeVar("Kind", bound=type)

_STORABLE: dict[str, type] = {}
_MOST_BYTES = 50_000_000


class _NotStorableError(Exception):
    pass


def storable(kind: Kind) -> Kind:
    """Mark a dataclass whose fields hold arrays, JSON data, or other such objects."""
    _STORABLE[kind.__name__] = kind
    return kind


def to_bytes(fitted: object) -> bytes | None:
    """Return an .npz archive, or None for a model that is too large or holds foreign objects."""
    arrays: dict[str, Any] = {}

    def described(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := f"array_{len(arrays)}"] = value
            return {"array": name}
        if isinstance(value, list | tuple):
            return [described(item) for item in value]
        if dataclasses.is_dataclass(value) and type(value) in _STORABLE.values():
            fields = {f.name: described(getattr(value, f.name)) for f in dataclasses.fields(value)}
            return {"class": type(value).__name__, "fields": fields}
        if value is None or isinstance(value, str | int | float):
            return value
        raise _NotStorableError

    try:
        structure = json.dumps(described(fitted)).encode()
    except _NotStorableError:
        return None
    if sum(array.nbytes for array in arrays.values()) > _MOST_BYTES:
        return None
    np.savez(archive := io.BytesIO(), structure=np.frombuffer(structure, np.uint8), **arrays)
    return archive.getvalue()


def from_bytes(content: bytes) -> Any:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:

        def built(node: dict[str, Any]) -> Any:
            if node.keys() == {"array"}:
                return archive[node["array"]]
            return _STORABLE[node["class"]](**node["fields"]) if "class" in node else node

        return json.loads(archive["structure"].tobytes(), object_hook=built)
