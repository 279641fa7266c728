import threading

from tocsin.core.source_state import SILENCE
from tocsin.ingest.outlet import Outlet


def test_a_source_that_is_stuck_or_has_failed_is_unhealthy_but_one_that_waits_is_not():
    outlet = Outlet("bluesky", inbox=None, state=None, stop=threading.Event())
    outlet.heard()
    assert outlet.healthy()
    outlet.heard_at -= SILENCE.total_seconds() + 1
    assert not outlet.healthy()
    outlet.trouble("retrying", "Bluesky cannot be reached.")
    assert outlet.healthy()
    outlet.trouble("failed", "Bluesky turns us away.")
    assert not outlet.healthy()
