"""What a filter shows, as a file."""

from datetime import datetime
from typing import Any, Literal

from fastapi.responses import StreamingResponse

from ...core.export import FORMATS
from ...storage.desk.export import COLUMNS, incident_rows, rows
from ..access.callers import VIEWER
from ..context import Here
from .routes import Routes
from .values import Filtered, Zone

router = Routes("export", VIEWER)

_KINDS: dict[str, Any] = {"content": {kind.media_type: {} for kind in FORMATS.values()}}


@router.get("/export", response_class=StreamingResponse, responses={200: _KINDS})
def export(
    context: Here,
    wanted: Filtered,
    zone: Zone,
    format: Literal["csv", "xlsx", "jsonl", "geojson"] = "csv",
    of: Literal["incidents", "posts"] = "incidents",
) -> StreamingResponse:
    """Streamed, and of any length."""
    kind = FORMATS[format]
    found = (incident_rows if of == "incidents" else rows)(context.desk, wanted)
    name = f"tocsin-{of}-{datetime.now(zone):%Y%m%d-%H%M}.{kind.suffix.lstrip('.')}"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(kind.write(found, COLUMNS, zone), media_type=kind.media_type, headers=headers)
