"""No Docker engine is needed: the services' own commands and variables run as local processes."""

import json
import re
import shutil
import ssl
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.support.database import new_database
from tests.support.processes import (
    CLEAN_ENVIRONMENT,
    pilot,
    running,
    take_part_and_meet_twin,
    wait_until_serving,
)
from tests.support.rig import free_port, wait_until

ROOT = Path(__file__).parents[2]


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def services(**variables):
    command = [program("docker-compose"), "--env-file=/dev/null", "config", "--format=json"]
    resolved = subprocess.check_output(command, cwd=ROOT, env=CLEAN_ENVIRONMENT | variables)
    return json.loads(resolved)["services"]


def test_with_nothing_set_only_localhost_is_served():
    started = [service for service in services().values() if service.get("scale") != 0]
    ports = [port for service in started for port in service.get("ports", ())]
    assert [(port["host_ip"], port["published"]) for port in ports] == [("127.0.0.1", "8000")]


def test_one_domain_setting_turns_on_https():
    resolved = services(YOKED_DOMAIN="lab.example.org")
    assert resolved["caddy"]["scale"] == 1
    ports = {(port["published"], port["protocol"]) for port in resolved["caddy"]["ports"]}
    assert ports == {("80", "tcp"), ("443", "tcp"), ("443", "udp")}
    assert resolved["web"]["environment"]["YOKED_PUBLIC_URL"] == "https://lab.example.org"


def test_the_images_pg_dump_matches_the_database():
    major = services()["db"]["image"].removeprefix("postgres:")
    assert f"postgresql-client-{major} " in (ROOT / "Dockerfile").read_text()


@pytest.mark.slow
def test_the_services_commands_run_a_session_and_make_a_backup(cluster, tmp_path):
    resolved, port, database = services(), free_port(), new_database(cluster)
    # What Docker would provide: volumes, the database's host name, and an address to listen on.
    stand_ins = {
        r"^/(data|backups|secrets)": rf"{tmp_path}/\1",
        r"^postgresql://yoked@db/yoked$": database,
        r"^0\.0\.0\.0$": "127.0.0.1",
        r"\b8000\b": str(port),
    }
    (tmp_path / "secrets").mkdir()

    def local(value):
        for pattern, replacement in stand_ins.items():
            value = re.sub(pattern, replacement, value)
        return value

    def launch(name, command):
        variables = {k: local(v) for k, v in resolved[name].get("environment", {}).items()}
        path = {"PATH": f"{Path(sys.executable).parent}:{CLEAN_ENVIRONMENT['PATH']}"}
        return {"args": list(map(local, command)), "env": CLEAN_ENVIRONMENT | path | variables}

    def is_healthy(name):
        check = resolved[name]["healthcheck"]["test"][1:]
        return subprocess.run(**launch(name, check), capture_output=True).returncode == 0

    secret, log = tmp_path / "secrets/postgres-password", tmp_path / "log"
    subprocess.run(**launch("secrets", resolved["secrets"]["command"]), check=True)
    password = secret.read_text()
    subprocess.run(**launch("secrets", resolved["secrets"]["command"]), check=True)
    assert (secret.read_text(), len(password) > 40) == (password, True)

    with ExitStack() as stack:
        for name in ("worker", "web"):
            options = launch(name, resolved[name]["command"])
            web = stack.enter_context(running(options.pop("args"), output=log, **options))
        url = f"http://127.0.0.1:{port}"
        wait_until_serving(web, url, log)
        assert len(take_part_and_meet_twin(url, pilot("plants"))) == 384
        wait_until(lambda: is_healthy("web") and is_healthy("worker"))
        wait_until(lambda: list((tmp_path / "backups").glob("scheduled-*.dump")))
    assert password not in log.read_text()


def test_caddy_serves_https_and_logs_no_visitor(server, tmp_path):
    port, log = free_port(), tmp_path / "log"
    # Caddy's own certificate authority stands in for a public one.
    local = "admin off\nskip_install_trust\ndefault_bind 127.0.0.1\nauto_https disable_redirects"
    text = (ROOT / "Caddyfile").read_text().replace("admin off", local)
    (tmp_path / "Caddyfile").write_text(text.replace("web:8000", server))
    variables = {"YOKED_DOMAIN": f"localhost:{port}", "HOME": str(tmp_path)}
    with running([program("caddy"), "run"], output=log, cwd=tmp_path, env=variables):
        wait_until(lambda: "certificate obtained" in log.read_text())
        authority = next(tmp_path.rglob("root.crt"))
        transport = httpx.HTTPTransport(
            verify=ssl.create_default_context(cafile=authority), retries=5
        )
        with httpx.Client(transport=transport) as client:
            reply = client.get(f"https://localhost:{port}/healthz?PROLIFIC_PID=who-is-this")
    assert reply.status_code == 200
    assert "strict-transport-security" in reply.headers
    assert "who-is-this" not in log.read_text()


def test_a_file_that_a_command_writes_outlives_its_container():
    folder = re.findall(r"^WORKDIR (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[-1]
    assert folder in {volume["target"] for volume in services()["web"]["volumes"]}
