"""What every table of `tocsin.toml` has in common."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A misspelt name is an error. Each field has a `description`, from which the manual is made."""

    model_config = ConfigDict(frozen=True, extra="forbid")
