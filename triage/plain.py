"""An incident as plain text, to read out on a radio or paste into a chat."""

from datetime import UTC, tzinfo

from ..core.assessment import LEVELS
from ..core.incident import Incident


def incident_text(incident: Incident, zone: tzinfo = UTC) -> str:
    post, place = incident.post, incident.place
    where = place and ", ".join(filter(None, [place.name, f"{place.lat:.5f} {place.lon:.5f}"]))
    status = incident.status + (f" to {incident.dispatched_to}" if incident.status == "dispatched" else "")
    status += f" by {incident.holder}" if incident.status == "claimed" else ""
    lines = {
        "Needs": ", ".join(incident.needs).replace("food_water", "food or water"),
        "Place": f"{where} (unsure)" if place and not place.sure else where,
        "Phone": ", ".join(incident.phones),
        "Time": (post.created_at or post.received_at).astimezone(zone).strftime("%Y-%m-%d %H:%M %Z"),
        "Status": f"{status}, {'verified' if incident.verified else 'not verified'}",
        "From": " ".join(filter(None, [post.source, post.author, post.url])),
    }
    title = f"Incident {incident.id}: level {incident.level}, {LEVELS[incident.level]}"
    text = "(withdrawn)" if incident.withdrawn else post.text
    return "\n".join([title, text, *(f"{name}: {value}" for name, value in lines.items() if value)])
