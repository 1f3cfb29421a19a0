"""A real PostgreSQL as a service: nothing of it is left, however the check ends."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.project import Project, config
from support.servers import find_free_port, is_listening, table, wait_until
from support.toolchains import need
from support.tools import CHECKOUT, tool_path

pytestmark = pytest.mark.slow

AS_OWNER = "runuser -u postgres -- " if os.geteuid() == 0 else ""  # it refuses to run as root


@pytest.fixture(scope="module")
def programs():
    on_debian = Path("/usr/lib/postgresql").glob("*/bin/postgres")
    postgres = shutil.which("postgres", path=tool_path()) or max(on_debian, default=None)
    need(str(postgres or "postgres"))
    return Path(postgres).resolve().parent


@pytest.fixture(scope="module")
def cluster(programs):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        initdb = f"{AS_OWNER}{programs}/initdb -N -A trust -U postgres {folder}/data"
        subprocess.run(initdb.split(), cwd=folder, check=True, capture_output=True)
        yield Path(folder, "data")


class Database(Project):
    def __init__(self, root, programs, cluster, start):
        self.port, self.cluster = find_free_port(), cluster
        options = f"-p {self.port} -h 127.0.0.1 -k {cluster}"
        start = AS_OWNER + start.format(programs=programs, cluster=cluster, options=options)
        psql = f"{programs}/psql -XAt -h 127.0.0.1 -p {self.port} -U postgres"
        ready = f"tcp://127.0.0.1:{self.port}"
        files = {
            "query.sql": "select 6 * 7;",
            "tests/run.sh": f"{psql} -f query.sql -o ../result && grep -qx 42 ../result",
            "necro.toml": config(services=["db"])
            + table("service", id="db", start=start, ready=ready),
        }
        super().__init__(root, files)

    def assert_stopped_cleanly(self):
        assert not is_listening(self.port)
        assert not (self.cluster / "postmaster.pid").exists()  # a killed server leaves it
        processes = subprocess.run(["ps", "-eo", "stat=,args="], capture_output=True, text=True)
        living = [line for line in processes.stdout.splitlines() if not line.startswith("Z")]
        assert not [line for line in living if str(self.port) in line]


@pytest.fixture
def database(tmp_path, programs, cluster):
    start = "{programs}/postgres -D {cluster} -c cluster_name=$PORT {options}"
    return start_project(tmp_path, programs, cluster, start)


def start_project(tmp_path, programs, cluster, start):
    project = Database(tmp_path / "app", programs, cluster, start)
    # The name appears in the title of each of the server's processes.
    project.write({"necro.toml": project.read("necro.toml").replace("$PORT", str(project.port))})
    assert "Now: it exits 0" in project.chat("freeze")
    project.assert_stopped_cleanly()
    return project


def test_after_a_pass_a_failure_and_a_time_out(database):
    for query, budget, verdict in (
        ("select 42;", "120", "pass"),
        ("select 41;", "120", "fail"),
        ("select pg_sleep(600);", "4", "unchecked"),
    ):
        assert database.write({"query.sql": query}).check("--budget", budget)["verdict"] == verdict
        database.assert_stopped_cleanly()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_after_ctrl_c(database, number):
    database.write({"query.sql": "\\! touch ../started\nselect pg_sleep(600);"})
    with subprocess.Popen(
        [sys.executable, CHECKOUT / "necro", "check"],
        cwd=database.root,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as check:
        assert wait_until((database.root.parent / "started").exists)
        check.send_signal(number)
        assert check.wait(60) == 2
    database.assert_stopped_cleanly()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a daemon is known by its variables")
def test_a_server_that_was_started_as_a_daemon(tmp_path, programs, cluster):
    start = "{programs}/pg_ctl start -D {cluster} -o '-c cluster_name=$PORT {options}'"
    database = start_project(tmp_path, programs, cluster, start)
    assert database.check()["verdict"] == "pass"
    database.assert_stopped_cleanly()
