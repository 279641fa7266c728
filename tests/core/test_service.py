import logging
import os
import re
import signal
import socket

import httpx
import pytest
from servers import wait_for

from tocsin.core.errors import ModelError, TocsinError
from tocsin.core.handover import Stopped
from tocsin.core.service import Pulse, Service
from tocsin.core.settings import load_settings


def address(caplog):
    return re.search(r"(http://\S+)/metrics", caplog.text)[1]


def raising(error):
    def work():
        raise error

    return work


def test_health_fails_while_a_loop_is_stuck_and_metrics_still_answer(caplog):
    with Service(load_settings(), "worker") as service, httpx.Client(base_url=address(caplog)) as client:
        assert client.get("/health").status_code == 200
        service.check("step 2", Pulse(0.01))
        wait_for(lambda: client.get("/health").status_code == 503)
        assert client.get("/health").json() == {"failing": ["step 2"]}
        assert 'tocsin_service_up{service="worker"} 1' in client.get("/metrics").text


def test_a_busy_metrics_port_is_no_obstacle(caplog, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setenv("TOCSIN_METRICS_PORT", str(taken.getsockname()[1]))
        with Service(load_settings(), "worker"):
            assert httpx.get(f"{address(caplog)}/health").status_code == 200
    assert any(entry.levelno == logging.WARNING for entry in caplog.records)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_service_and_its_threads(number):
    with Service(load_settings(), "worker") as service:
        thread = service.start("loop", service.stop.wait)
        service.start("waiting", lambda: service.stop.wait() and raising(Stopped())())
        os.kill(os.getpid(), number)
        service.wait()
    assert service.interrupted
    assert not thread.is_alive()


def test_a_thread_that_fails_ends_the_service_with_its_error():
    with pytest.raises(ModelError, match="damaged"), Service(load_settings(), "worker") as service:
        service.start("step 2", raising(ModelError("damaged")))
        service.wait()


def test_an_unforeseen_error_is_reported_without_its_message():
    with pytest.raises(TocsinError) as caught, Service(load_settings(), "worker") as service:
        service.start("step 2", raising(KeyError("12 Harbour Street")))
        service.wait()
    assert "KeyError at test_service.py" in str(caught.value)
    assert "Harbour" not in str(caught.value)
