"""A model as a spec names it."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, JsonValue
from pydantic.json_schema import SkipJsonSchema

from consift.validation import Section

Link = Literal["none", "previous", "random"]


class Transform(Section):
    """A logarithm of columns or targets, a step on a spectrum, or the removal of block effects."""

    name: Literal["log", "snv", "savitzky_golay", "block"]
    columns: list[str]
    """Channels are in their order along the axis."""
    derivative: int = Field(0, ge=0, le=2)
    window: int = Field(3, ge=3)

    @property
    def is_spectral(self) -> bool:
        return self.name in ("snv", "savitzky_golay")


class ModelSpec(Section):
    """A learner. A bare name stands for `{"name": ...}`."""

    name: str = "extra_trees"
    trees: int = Field(100, ge=1, le=5000, description="Size of a forest")
    node_share: float = Field(1.0, gt=0, le=1, description="Chance that a node tries a column")
    link: Link = Field("none", description="Which earlier target each later one sees")
    lags: int = Field(1, ge=1, le=100, description="How many earlier targets it sees")
    flag_blanks: bool = Field(False, description="Also show the model where features are blank")
    params: dict[str, JsonValue] = Field({}, description="Settings of a scikit-learn learner")
    transforms: SkipJsonSchema[list[Transform]] = Field([])
    """What the job has chosen to apply before this model, in order."""
    estimator: SkipJsonSchema[Any] = Field(None, exclude=True, repr=False)
    """A scikit-learn estimator in place of a registered name; from Python only."""

    @classmethod
    def _expand(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = {"name": given}
        if isinstance(given, Mapping) and given.get("name") in ("ridge", "gaussian_process"):
            return {"flag_blanks": True, **given}
        if hasattr(given, "fit"):
            given = {"estimator": given}
        if isinstance(given, Mapping) and given.get("estimator") is not None:
            return {"name": " ".join(repr(given["estimator"]).split()), **given}
        return given

    def after(self, transforms: list[Transform]) -> "ModelSpec":
        return self.model_copy(update={"transforms": transforms})

    @property
    def budget(self) -> int:
        """The work of a whole fit. Only forests can do with less."""
        return self.trees

    @property
    def label(self) -> str:
        """The name, with the link if there is one."""
        return self.name if self.link == "none" else f"{self.name} with {self.link} link"
