"""The compose file, with no Docker engine: as Compose reads it, and with our services run as it says."""

import json
import signal
import subprocess
from urllib.parse import urlsplit

import httpx
import pytest
import yaml
from programs import program
from servers import free_port, wait_for

from tocsin.core.service import PORTS
from tocsin.core.settings import load_settings

OURS = ("ingest", "worker", "console", "trainer")


def test_every_service_is_checked_restarted_unprivileged_and_on_loopback(compose, project):
    services = compose()
    assert set(services) == {*OURS, "kafka", "postgres", "prometheus", "alertmanager", "grafana"}
    assert "\nUSER tocsin\n" in (project / "deploy/Dockerfile").read_text()
    for name, service in services.items():
        assert service["healthcheck"]["test"] and service["restart"] == "unless-stopped", name
        assert name in OURS or service["user"] not in ("root", "0"), name
        assert {port["host_ip"] for port in service.get("ports", ())} <= {"127.0.0.1"}, name
        assert "volume" in {volume["type"] for volume in service["volumes"]}, name
        for volume in service["volumes"]:
            assert volume["type"] == "volume" or (project / volume["source"]).is_dir(), name
    assert not any("ports" in services[name] for name in ("worker", "kafka", "postgres"))


def test_secrets_are_made_anew_and_kept_private(compose, project):
    def secrets():
        settings = compose()["ingest"]["environment"]
        return {settings[name] for name in ("PGPASSWORD", "GRAFANA_PASSWORD", "TOCSIN_SOURCES__HTTP__TOKEN")}

    first = secrets()
    assert (project / ".env").stat().st_mode & 0o077 == 0
    subprocess.run([program("make"), ".env"], cwd=project, check=True)
    assert secrets() == first
    (project / ".env").unlink()
    subprocess.run([program("make"), ".env"], cwd=project, check=True)
    assert len(first | secrets()) == 6 and min(map(len, first)) >= 32


@pytest.mark.parametrize("given", ["POSTGRES_PASSWORD", "GRAFANA_PASSWORD"])
def test_no_password_is_built_in(compose, project, given):
    (project / ".env").unlink()
    with pytest.raises(ValueError, match=r"run make \.env"):
        compose(**{given: "one of two"})


def test_workers_scale_and_take_a_gpu_and_sources_are_chosen(compose):
    services = compose("docker-compose.gpu.yml", WORKERS="3", SOURCES="http bluesky")
    worker = services["worker"]
    assert (worker["deploy"]["replicas"], worker["build"]["args"]) == (3, {"GPU": "yes"})
    assert worker["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
    assert services["ingest"]["command"] == ["tocsin", "ingest", "http", "bluesky"]


def test_prometheus_scrapes_each_service_on_its_own_port(project):
    jobs = yaml.safe_load((project / "deploy/prometheus/prometheus.yml").read_text())["scrape_configs"]
    targets = {job["static_configs"][0]["targets"][0] for job in jobs if "static_configs" in job}
    lookups = [job["dns_sd_configs"][0] for job in jobs if "dns_sd_configs" in job]
    targets |= {f"{lookup['names'][0]}:{lookup['port']}" for lookup in lookups}
    assert targets == {f"{name}:{PORTS[name]}" for name in OURS}


def test_each_services_settings_are_valid_and_listen_where_its_ports_lead(compose, monkeypatch):
    monkeypatch.delenv("TOCSIN_METRICS_PORT")
    services = compose()
    for name in OURS:
        with monkeypatch.context() as patch:
            for variable, value in services[name]["environment"].items():
                patch.setenv(variable, value)
            settings = load_settings()
        assert (settings.metrics_host, settings.metrics_port) == ("0.0.0.0", None)
        listener = {"ingest": settings.sources.http, "console": settings.console}.get(name)
        published = [("0.0.0.0", port["target"]) for port in services[name].get("ports", ())]
        assert published == ([(listener.host, listener.port)] if listener else [])
        assert urlsplit(services[name]["healthcheck"]["test"][-1]).port == PORTS[name]


def test_the_services_own_commands_carry_a_post_to_the_console(compose, kafka, postgres, spawn, tocsin):
    """Only addresses differ from the file's: the test's own broker and database, loopback and free ports."""
    services, curl, running, settings = compose(), program("curl"), {}, {}
    for name in OURS:
        command, port = services[name]["command"], free_port()
        own = {"TOCSIN_KAFKA": kafka, "TOCSIN_DATABASE_URL": postgres, "TOCSIN_METRICS_PORT": port}
        settings[name] = {
            variable: "127.0.0.1"
            if value == "0.0.0.0"
            else free_port()
            if variable.endswith("_PORT")
            else value
            for variable, value in services[name]["environment"].items()
        } | own
        check = [part.replace(str(PORTS[name]), str(port)) for part in services[name]["healthcheck"]["test"]]
        assert (command[0], check[:2]) == ("tocsin", ["CMD", "curl"])
        assert subprocess.run([curl, *check[2:]], capture_output=True).returncode != 0
        running[name] = spawn(*command[1:], **settings[name]), [curl, *check[2:]]

    def healthy(process, check):
        assert process.poll() is None, process.log.read_text()
        return subprocess.run(check, capture_output=True).returncode == 0

    def answer(method, service, section, path, token, **body):
        url = f"http://127.0.0.1:{settings[service][f'TOCSIN_{section}__PORT']}{path}"
        try:
            return httpx.request(
                method, url, headers={"Authorization": f"Bearer {token}"}, timeout=60, **body
            )
        except httpx.ConnectError:
            return None

    wait_for(lambda: all(healthy(*service) for service in running.values()), "every health check")
    post, token = (
        {"id": "1", "text": "trapped at 12 Mill Lane"},
        settings["ingest"]["TOCSIN_SOURCES__HTTP__TOKEN"],
    )
    assert wait_for(lambda: answer("POST", "ingest", "SOURCES__HTTP", "/posts", token, json=post)).is_success
    tocsin("users", "add", "amal", "--no-password")
    token = tocsin("users", "token", "amal").stdout.strip()

    def queue():
        page = answer("GET", "console", "CONSOLE", "/api/incidents", token)
        return page and json.loads(page.raise_for_status().content)["items"]

    assert [(item["level"], item["post"]["text"]) for item in wait_for(queue, "the incident")] == [
        (3, post["text"])
    ]
    for process, check in running.values():
        assert healthy(process, check)
        process.send_signal(signal.SIGTERM)
    assert [process.wait(60) for process, _ in running.values()] == [0] * len(OURS)
