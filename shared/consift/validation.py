"""Validate users' input with pydantic, and reword its errors."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from consift.durations import in_hours
from consift.errors import InputError, suggestion

Checked = TypeVar("Checked", bound=BaseModel)

_EXPECTED = {
    "greater_than": "a number above {gt:.10g}",
    "greater_than_equal": "{ge:.10g} or more",
    "less_than": "a number below {lt:.10g}",
    "less_than_equal": "{le:.10g} or less",
    "too_short": "a list of {min_length} or more",
    "too_long": "a list of {max_length} or fewer",
    "string_too_long": "at most {max_length} characters",
    "literal_error": "{expected}",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "a whole number"),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "true or false"),
}
"""What to ask for, by the type of pydantic's error."""


class Section(BaseModel):
    """A part of a spec. It never changes, and an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _read(cls, given: Any) -> Any:
        given = cls._expand(given)
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise InputError(cls._unknown(str(key)), key)
        return given

    @classmethod
    def _expand(cls, given: Any) -> Any:
        """Spell out a short form of this section."""
        return given

    @classmethod
    def _unknown(cls, key: str) -> str:
        known = [name for name, info in cls.model_fields.items() if not info.exclude]
        return f"Unknown key {key!r}. {suggestion(key, known)}"


def as_plain(value: Any) -> Any:
    """Turn tuples, and numpy and pandas values such as `frame.columns[:3]`, into JSON types."""
    if isinstance(value, Mapping):
        return {as_plain(key): as_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_plain(item) for item in value]
    if getattr(getattr(value, "dtype", None), "kind", "") == "m":
        return in_hours(value)  # `tolist` would give nanoseconds.
    return value.tolist() if hasattr(value, "tolist") else value


def listed(value: Any) -> Any:
    """Let one value stand for a list of one."""
    single = np.isscalar(value) or isinstance(value, Mapping) or hasattr(value, "fit")
    return [value] if single else value


def checked(model: type[Checked], given: Any, subject: str, advice: str = "") -> Checked:
    """Return `given` as a `model`, or raise an InputError about its first fault.

    The message starts with the fault's place in `subject`, and its `field` is the top key.
    """
    try:
        return model.model_validate(given)
    except RecursionError:
        raise InputError(f"The {subject} is nested too deeply.", subject) from None
    except ValidationError as invalid:
        faults = invalid.errors()
    paths = [[part for part in fault["loc"] if not _names_a_type(part)] for fault in faults]
    # Of a union's members, the one with the right type has the useful error.
    fault, path = min(
        (pair for pair in zip(faults, paths, strict=True) if pair[1][:1] == paths[0][:1]),
        key=lambda pair: pair[0]["type"].endswith("_type"),
    )
    context, got = fault.get("ctx", {}), repr(fault["input"])[:80]
    cause = context.get("error")
    if isinstance(cause, InputError) and not path:
        path = [str(cause.field)]
    if isinstance(cause, Exception):
        message = str(cause)
    elif fault["type"] == "missing":
        message = "This key is required."
    elif expected := _EXPECTED.get(fault["type"]):
        message = f"Give {expected.format_map(context)}, not {got}."
    else:
        message = f"{fault['msg']}, but got {got}."
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    raise InputError(
        f"{subject}{where}: {message} {advice}".rstrip(), str(path[0]) if path else subject
    )


def _names_a_type(part: int | str) -> bool:
    """pydantic puts the union member that it tried into an error's location."""
    types = {"str", "int", "bool", "float", "constrained-int", "constrained-float"}
    return isinstance(part, str) and (part in types or "[" in part)
