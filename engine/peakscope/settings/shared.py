"""How a setting is declared and checked, and those that both models have."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from peakscope.errors import InputError

PAPER_MAX_CELLS = 50_000
"""The papers' encoders hold all counts in memory, and see every cell at every step."""
TOO_MANY_FOR_PAPER = (
    f"The paper's encoder takes at most {PAPER_MAX_CELLS:,} cells; use the fast preset."
)


def setting(default: Any, title: str, help: str, *, advanced: bool = False, **limits: Any) -> Any:
    extra = {"advanced": advanced, **({"step": limits.pop("step")} if "step" in limits else {})}
    return Field(default, title=title, description=help, json_schema_extra=extra, **limits)


def seed_setting() -> Any:
    return setting(
        0,
        "Seed",
        "The same seed gives the same result; try another to see what is stable.",
        ge=0,
        le=2**31 - 1,
    )


def preset_setting() -> Any:
    return setting(
        "fast",
        "Preset",
        "fast takes seconds; paper follows the published method and takes far longer.",
        advanced=True,
    )


def min_cells_setting() -> Any:
    return setting(
        2,
        "Least cells per peak",
        "Peaks open in fewer cells are ignored.",
        ge=1,
        le=10_000,
        advanced=True,
    )


def rare_percent_setting() -> Any:
    return setting(
        0.0,
        "Rare and universal peaks (%)",
        "Peaks open in under this share of cells, or closed in under it, are ignored.",
        ge=0,
        le=20,
        step=0.5,
        advanced=True,
    )


class Settings(BaseModel):
    """Defaults are the `fast` preset; another preset replaces those that the user left alone."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def presets(cls) -> dict[str, dict[str, Any]]:
        return {}

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        """Check the values that a user chose."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = problem["loc"][0]
            if problem["type"] == "extra_forbidden":
                raise InputError(f"There is no setting called {name}.") from None
            rule = problem["msg"].removeprefix("Input ")
            raise InputError(f"The setting {name} {rule}, not {problem['input']!r}.") from None

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: dict[str, Any]) -> dict[str, Any]:
        return cls.presets().get(str(values.get("preset")), {}) | values

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    def fitted_to(self, n_cells: int) -> Self:
        """Clamp defaults that exceed the data; refuse choices that do."""
        k = self.pick("neighbors")["neighbors"]
        if k > n_cells and "neighbors" in self.model_fields_set:
            raise InputError(f"K is {k} neighbours, but there are only {n_cells} cells.")
        return self.model_copy(update={"neighbors": min(k, n_cells)})
