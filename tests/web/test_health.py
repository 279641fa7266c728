import re
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from servers import wait_for

from tocsin.core.service import Service
from tocsin.storage.desk import summary, upkeep
from tocsin.web.access import callers, guard

# What hangs, and how many requests it takes. The routes have 40 threads.
HANGS = {
    "the event loop": (guard, "host_name", 1),
    "every route's thread": (callers, "identify", 45),
    "watching the feed": (summary, "figures", 0),
    "expiring claims": (upkeep, "_overdue", 0),
}


@pytest.mark.parametrize(("module", "name", "requests"), HANGS.values(), ids=HANGS)
def test_health_fails_while_the_console_is_stuck(open_site, monkeypatch, caplog, module, name, requests):
    site = open_site(WORKER__STUCK_SECONDS=3)
    client, freed, real = site.client("amal"), threading.Event(), getattr(module, name)
    with Service(site.settings, "console") as service, ThreadPoolExecutor(45) as pool:
        service.check("console", site.console.alive)
        url = re.search(r"(http://\S+)/metrics", caplog.text)[1]
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as probe:
            wait_for(lambda: probe.get("/health").status_code == 200)
            monkeypatch.setattr(module, name, lambda *given: freed.wait() and real(*given))
            try:
                answers = [pool.submit(client.get, "/api/session") for _ in range(requests)]
                wait_for(lambda: probe.get("/health").json() == {"failing": ["console"]})
            finally:
                freed.set()
            assert all(answer.result().is_success for answer in answers)
            wait_for(lambda: probe.get("/health").status_code == 200)
