"""The values that requests may carry, with their limits."""

from datetime import UTC, datetime, tzinfo
from typing import Annotated, Any, Literal

from fastapi import Depends, Path, Query
from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field

from ...core.assessment import NEEDS
from ...core.incident import Filter, Status
from ...core.zones import zone_named

MAX_KEY = 2**53  # the last whole number that JavaScript holds exactly
_NO_NUL = r"^[^\x00]*$"


def _written(moment: object) -> datetime:
    """Pydantic would take `2027` for that many seconds after 1970."""
    try:
        return datetime.fromisoformat(moment if isinstance(moment, str) else "")
    except ValueError:
        raise ValueError("give a time like 2027-01-02T15:04:05Z") from None


def _plausible(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 3000:
        raise ValueError("the year must be from 1970 to 2999")
    return moment.astimezone(UTC)


def _need(name: str) -> str:
    if name not in NEEDS:
        raise ValueError(f"a need is one of {', '.join(NEEDS)}")
    return name


Key = Annotated[int, Field(ge=1, le=MAX_KEY, strict=True)]
PathKey = Annotated[int, Path(ge=1, le=MAX_KEY)]
Level = Annotated[int, Field(ge=0, le=3, strict=True)]
Need = Annotated[str, AfterValidator(_need), Field(json_schema_extra={"enum": list(NEEDS)})]
Line = Annotated[str, Field(max_length=200, pattern=_NO_NUL)]
Note = Annotated[str, Field(max_length=4000, pattern=_NO_NUL)]
Prose = Annotated[str, Field(min_length=1, max_length=20_000, pattern=_NO_NUL)]
Moment = Annotated[AwareDatetime, BeforeValidator(_written), AfterValidator(_plausible)]
Minutes = Annotated[float, Field(gt=0, le=10_080, strict=True)]
Latitude = Annotated[float, Field(ge=-90, le=90, strict=True)]
Longitude = Annotated[float, Field(ge=-180, le=180, strict=True)]
Limit = Annotated[int, Query(ge=1, le=200)]
After = Annotated[Line | None, Query(description="The `next` of the page before.")]
Order = Literal["urgent", "newest"]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def _any_of(description: str) -> Any:
    return Query(
        default_factory=list, max_length=50, description=f"{description} Repeat it for alternatives."
    )


async def _filter(
    *,
    q: Annotated[Line, Query(description="Words to find, in any script.")] = "",
    level: Annotated[list[Annotated[int, Field(ge=0, le=3)]], _any_of("0 to 3.")],
    need: Annotated[list[Need], _any_of("A need.")],
    lang: Annotated[list[Line], _any_of("An ISO 639 code.")],
    dialect: Annotated[list[Line], _any_of("A country (`LY`) or a region (`maghreb`).")],
    source: Annotated[list[Line], _any_of("A source's name.")],
    status: Annotated[list[Status], _any_of("An incident's status.")],
    holder: Annotated[Line | None, Query(description="Who has claimed it.")] = None,
    since: Moment | None = None,
    until: Moment | None = None,
) -> Filter:
    return Filter(
        text=q,
        levels=tuple(level),
        needs=tuple(need),
        langs=tuple(lang),
        dialects=tuple(dialect),
        sources=tuple(source),
        statuses=tuple(status),
        holder=holder,
        since=since,
        until=until,
    )


def _zone(
    zone: Annotated[Line, Query(description="The zone of the times.", examples=["Asia/Colombo"])] = "UTC",
) -> tzinfo:
    return zone_named(zone)


Filtered = Annotated[Filter, Depends(_filter)]
Zone = Annotated[tzinfo, Depends(_zone)]
