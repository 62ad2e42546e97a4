from typing import Literal

import pytest
from pydantic import Field

from consift.errors import InputError
from consift.validation import Section, checked


class Options(Section):
    share: float = Field(0.5, gt=0, lt=1)
    trees: int = Field(1, ge=1, le=1_000_000)
    names: list[str] = Field(["a"], min_length=1, max_length=2)
    label: str = Field("", max_length=3)
    kind: Literal["a", "b"] = "a"
    racing: bool = True


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("share", -1, "Give a number above 0, not -1."),
        ("share", 1, "Give a number below 1, not 1."),
        ("share", "half", "Give a number, not 'half'."),
        ("trees", 0, "Give 1 or more, not 0."),
        ("trees", 10**7, "Give 1000000 or less, not 10000000."),
        ("trees", 2.5, "Give a whole number, not 2.5."),
        ("names", [], "Give a list of 1 or more, not []."),
        ("names", [*"abc"], "Give a list of 2 or fewer, not ['a', 'b', 'c']."),
        ("label", "long", "Give at most 3 characters, not 'long'."),
        ("kind", "c", "Give 'a' or 'b', not 'c'."),
        ("racing", "maybe", "Give true or false, not 'maybe'."),
        ("label", 7, "Input should be a valid string, but got 7."),
    ],
)
def test_an_error_names_the_key_and_says_what_to_give(key, value, said):
    with pytest.raises(InputError) as raised:
        checked(Options, {key: value}, "spec")
    assert (str(raised.value), raised.value.field) == (f"spec.{key}: {said}", key)
