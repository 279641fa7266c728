"""`[desk]`: incidents, claims and places."""

from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from .section import Section


class DeskSettings(Section):
    claim_minutes: float = Field(
        15, gt=0, le=10_080, description="How long a claim lasts after its holder's last action."
    )
    follow_up_minutes: float = Field(
        60, gt=0, le=10_080, description="How long after a dispatch the console asks for a follow-up."
    )
    countries: tuple[str, ...] = Field(
        (), description='The region, as ISO 3166 codes such as `["LY"]`. Only its towns are put on the map.'
    )
    bounds: tuple[float, float, float, float] | None = Field(
        None, description="The region, or a part of those countries, as `[west, south, east, north]`."
    )
    places_file: Path | None = Field(
        None,
        description="The team's own places: a CSV file with `name`, `lat`, `lon` and, if wanted, `aliases`.",
    )

    @field_validator("countries")
    @classmethod
    def _upper(cls, countries: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(country.strip().upper() for country in countries)

    @model_validator(mode="after")
    def _on_earth(self) -> Self:
        if self.bounds:
            west, south, east, north = self.bounds
            if not (-90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180):
                raise ValueError("bounds are west, south, east and north, in degrees")
        return self
