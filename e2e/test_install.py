"""Each way to install, outside the checkout: the demo plays, and Hermes takes a turn to a receipt.

Nothing is downloaded, so builds use this virtualenv's setuptools and installs take no dependency.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import zipfile

import pytest
import yaml
from driver.hermes import Hermes
from driver.steps import receipts_on, write

from support.project import Project
from support.shop import FIX
from support.tools import CHECKOUT

NAME = "contract-necromancer"
OFFLINE = ("--no-build-isolation", "--no-deps", "--no-index", "--no-cache-dir", "--quiet")


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What a commit of this folder would hold, as a repository elsewhere."""
    root = tmp_path_factory.mktemp("repository")
    listed = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=CHECKOUT)
    for path in listed.split("\0"):
        if (CHECKOUT / path).is_file():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / path, root / path)
    return Project(root).git_init()


@pytest.fixture(scope="module")
def sdist(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    source = repository.clone(folder / "source").write({"necro/__pycache__/cli.pyc": ""})
    build = "import sys, setuptools.build_meta as backend; backend.build_sdist(sys.argv[1])"
    run(sys.executable, "-c", build, folder, cwd=source.root)
    return next(folder.glob("*.tar.gz"))


@pytest.fixture(scope="module")
def wheel(sdist):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", sdist.parent, sdist)
    return next(sdist.parent.glob("*.whl"))


def installed(source, folder):
    """A new virtualenv that holds our package, and sees this one's: Hermes, pip and pathspec."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    (packages,) = folder.glob("lib/python*/site-packages")
    # A plain entry, so that the link to the checkout in that folder's own .pth is not followed.
    (packages / "shared.pth").write_text(sysconfig.get_path("purelib") + "\n")
    run(folder / "bin/python", "-m", "pip", "install", *OFFLINE, source)
    where = "import contract_necromancer as ours; print(ours.__file__)"
    assert run(folder / "bin/python", "-c", where, cwd=folder).startswith(str(packages))
    return folder / "bin"


def assert_played(demo):
    assert receipts_on(demo) and "CONFIRMED" in demo and "MISMATCH" in demo


def assert_takes_a_turn_to_a_receipt(hermes: Hermes, shop):
    assert_played(hermes.cli("necro", "demo").stdout)
    with hermes.chat(shop.root) as chat:
        chat.slash("/necro freeze", until="/necro unfreeze")
        screen = chat.ask("Fix the rounding.", [write("tax.py", FIX), "Done."])
    assert set(receipts_on(screen)) == {shop.receipts()[0].stem[:12]}
    verified = hermes.cli("necro", "verify", cwd=shop.root)
    assert (verified.returncode, verified.stdout[:9]) == (0, "CONFIRMED")


def test_the_wheel_and_the_sdist_hold_every_file_of_the_plugin(repository, sdist, wheel):
    wanted = set(repository.git("ls-files", "__init__.py", "plugin.yaml", "hooks", "necro").split())
    assert {"hooks/hermes/plugin.py", "necro/runners/probes/node/node.sh"} < wanted
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert names == {f"contract_necromancer/{path}" for path in wanted}
    with tarfile.open(sdist) as archive:
        names = {member.name.partition("/")[2] for member in archive if member.isfile()}
    assert names > wanted | {"LICENSE", "README.md"}
    assert not [name for name in names if "__pycache__" in name]


def test_the_manifest_and_the_package_agree():
    package = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    manifest = yaml.safe_load((CHECKOUT / "plugin.yaml").read_text())
    assert (manifest["name"], manifest["version"]) == (package["name"], package["version"])


@pytest.mark.parametrize("route", ["wheel", "sdist", "git"])
def test_pip_gives_a_necro_that_plays_the_demo(route, request, repository, tmp_path, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "home"))
    source = f"git+{repository.root.as_uri()}" if route == "git" else request.getfixturevalue(route)
    assert_played(run(installed(source, tmp_path / "venv") / "necro", "demo", cwd=tmp_path))


def test_hermes_finds_the_entry_point(wheel, start_hermes, shop, tmp_path):
    run(sys.executable, "-m", "pip", "install", *OFFLINE, "--target", tmp_path / "site", wheel)
    config = {"agent": {"verify_on_stop": False}, "plugins": {"enabled": [NAME]}}
    hermes = start_hermes(config, env={"PYTHONPATH": str(tmp_path / "site")}, plugins=())
    assert os.listdir(hermes.home / "plugins") == []
    assert_takes_a_turn_to_a_receipt(hermes, shop)


def test_hermes_installs_from_a_git_url(repository, start_hermes, shop):
    hermes = start_hermes(plugins=())
    assert hermes.cli("necro", "status", cwd=shop.root).returncode != 0
    assert hermes.cli("plugins", "install", repository.root.as_uri(), "--enable").returncode == 0
    assert_takes_a_turn_to_a_receipt(hermes, shop)
    folder = hermes.home / "plugins" / NAME / "necro"
    assert run(sys.executable, "-S", folder, "verify", cwd=shop.root).startswith("CONFIRMED")
