import re
import signal
import ssl
import subprocess
from pathlib import Path

import httpx
import pytest
from programs import program
from servers import free_port, listening, wait_for
from typer.testing import CliRunner

from tocsin.cli.users import command
from tocsin.core.errors import InputError

MANUAL = Path(__file__).parents[2] / "docs" / "access.md"


def users(*arguments, **options):
    return CliRunner().invoke(command, arguments, catch_exceptions=False, **options).stdout.strip()


def test_users_are_managed_from_the_command_line(site):
    users("add", "Amal", "--role", "viewer", input="a long password\n")
    with pytest.raises(InputError, match="already a user"):
        users("add", "amal", "--no-password")
    users("password", "amal", input="a newer password\n")
    assert (
        site.client().post("/api/session", json={"name": "amal", "password": "a newer password"}).is_success
    )
    client = site.client(headers={"Authorization": f"Bearer {users('token', 'amal')}"})
    users("role", "amal", "admin")
    assert client.get("/api/session").json() == {"name": "amal", "role": "admin"}
    assert users("list").split()[-5:] == ["amal", "admin", "yes", "1", "1"]
    assert users("link", "amal").startswith(f"{site.url}/#sign-in=")
    users("revoke", "amal")
    assert client.get("/api/session").status_code == 401
    users("remove", "amal")
    with pytest.raises(InputError, match="no user called"):
        users("link", "amal")


def test_run_prints_a_link_that_signs_in(spawn, tmp_path):
    (tmp_path / "posts.txt").write_text("trapped on the roof\n")
    process = spawn("run", "posts.txt", "--port", 0, "--no-browser")
    url, secret = wait_for(
        lambda: re.search(r"(http://\S+)/#sign-in=(\S+)\n", process.log.read_text())
    ).groups()
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as browser:
        assert browser.get("/api/incidents").status_code == 401
        assert browser.post("/api/session/link", json={"secret": secret}).json()["role"] == "admin"
        wait_for(lambda: browser.get("/api/incidents").json()["items"])
        with browser.stream("GET", "/api/live"):
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
    assert "ERROR" not in process.log.read_text()


def test_the_manuals_tls_recipe_works(spawn, tmp_path):
    """The manual's own commands and settings, with loopback for the address that a phone would use."""
    program("openssl")
    port = free_port()
    recipe = MANUAL.read_text().partition("## From a phone")[2].replace("192.168.1.20", "127.0.0.1")
    subprocess.run(
        ["sh", "-ec", re.search(r"```sh\n(.*?)```", recipe, re.S)[1]], check=True, capture_output=True
    )
    settings = re.search(r"```toml\n(.*?)```", recipe, re.S)[1]
    (tmp_path / "tocsin.toml").write_text(settings.replace("0.0.0.0", "127.0.0.1").replace("8470", str(port)))
    process = spawn("serve")
    link = users("link")
    url, _, secret = link.partition("/#sign-in=")
    assert url == f"https://127.0.0.1:{port}"
    wait_for(lambda: listening(port))
    trust = ssl.create_default_context(cafile=tmp_path / "tocsin-ca.crt")
    trust.verify_flags |= ssl.VERIFY_X509_STRICT
    with httpx.Client(base_url=url, verify=trust, timeout=60, trust_env=False) as phone:
        cookies = phone.post("/api/session/link", json={"secret": secret}).headers.get_list("set-cookie")
        assert cookies
        assert all(one.startswith("__Host-") and "Secure" in one for one in cookies)
        assert phone.get("/api/incidents").status_code == 200
    with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
        httpx.get(url, timeout=60, trust_env=False)
    process.terminate()
    assert process.wait(60) == 0
    assert "sign-in=" not in process.log.read_text()


def test_a_missing_certificate_is_a_plain_error(tocsin, monkeypatch):
    monkeypatch.setenv("TOCSIN_CONSOLE__CERTIFICATE", "absent.pem")
    done = tocsin("serve", "--port", 0, check=False)
    assert (done.returncode, "certificate absent.pem" in done.stderr) == (1, True)
