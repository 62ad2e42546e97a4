"""A search as a spec names it."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from consift.errors import suggestion
from consift.models.lookup import KnownModel
from consift.models.spec import ModelSpec
from consift.validation import Section

SEARCH_NAMES = ["forward", "backward", "genetic", "importance", "elimination", "exhaustive"]


def _known(search: str) -> str:
    if search not in SEARCH_NAMES:
        raise ValueError(f"There is no search {search!r}. {suggestion(search, SEARCH_NAMES)}")
    return search


class Method(Section):
    """A search with the model that scores its candidates. A bare name stands for the search."""

    search: Annotated[str, AfterValidator(_known)]
    model: KnownModel = ModelSpec()
    max_features: int | None = Field(None, ge=1, description="Most features besides `keep`")
    floating: bool = Field(False, description="Undo earlier steps when that scores better")
    start: Literal["empty", "consensus"] = Field(
        "empty", description="`consensus`: go forward from the other methods' best features"
    )
    population: int = Field(50, ge=2, le=10_000)
    generations: int = Field(40, ge=1, le=10_000)

    @classmethod
    def _expand(cls, given: Any) -> Any:
        return {"search": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _fits_the_search(self) -> Self:
        if self.start != "empty" and self.search != "forward":
            raise ValueError("Only the forward search takes `start`.")
        if self.floating and self.search not in ("forward", "backward"):
            raise ValueError("Only the forward and backward searches take `floating`.")
        return self

    def at_most(self, max_features: int | None) -> Self:
        limits = [limit for limit in (max_features, self.max_features) if limit]
        return self.model_copy(update={"max_features": min(limits, default=None)})

    def limit(self, n_free: int) -> int:
        """Return how many of `n_free` features a selection may have."""
        return min(self.max_features or n_free, n_free)
