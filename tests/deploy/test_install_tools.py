""".ci/install-tools on make-believe machines, where nothing is really installed."""

import shutil
import subprocess

import pytest

from tests.integration.stack import ROOT

BROWSER = "chromium-headless-shell"
TOOLS = {
    *("redis-server", "redis-cli", "prometheus", "promtool"),
    *(BROWSER, "docker-compose", "openssl", "wget", "initdb"),
}
# It runs nothing. It notes the command, and makes a package's program of the same name appear.
SUDO = """
echo "$*" >>"$PATH/calls"
for last; do :; done
case "$*" in *"install --yes"*)
    [ "$last" = "$UNAVAILABLE" ] && exit 100
    [ "$last" = postgresql ] && last=initdb
    "$COPY" "$PATH/apt-get" "$PATH/$last"
esac
"""


@pytest.fixture
def machine(tmp_path):
    """Runs the script as an ordinary user who has all programs but those named."""

    (tmp_path / "sbin").mkdir()

    def run(*, without=(), unavailable=""):
        programs = dict.fromkeys([*TOOLS, "apt-get", "dpkg-query"], "")
        programs |= {"id": "echo 1000", "sudo": f'[ "$1" = install ] && read a && read b\n{SUDO}'}
        for name in programs.keys() - set(without):
            (tmp_path / name).write_text(f"#!/bin/sh\n{programs[name]}")
            (tmp_path / name).chmod(0o755)
        (tmp_path / "calls").touch()
        env = {"PATH": str(tmp_path), "COPY": shutil.which("cp"), "UNAVAILABLE": unavailable}
        script = (ROOT / ".ci/install-tools").read_text().replace("/usr/", f"{tmp_path}/")
        command = [shutil.which("bash"), "-c", script]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        return done, (tmp_path / "calls").read_text().splitlines()

    return run


def installed(calls):
    return [call.split()[-1] for call in calls if "install --yes" in call]


def test_it_does_nothing_where_nothing_is_missing(machine):
    done, calls = machine(without=["apt-get"])
    assert (done.returncode, done.stdout, calls) == (0, "", [])


def test_it_installs_only_what_is_missing(machine):
    done, calls = machine(without=["prometheus", "promtool", "initdb", BROWSER])
    assert done.returncode == 0, done.stderr
    assert installed(calls) == ["prometheus", "postgresql", BROWSER, "promtool"]


def test_no_service_may_start_while_it_installs(machine, tmp_path):
    _, calls = machine(without=["redis-server"])
    policy = tmp_path / "sbin/policy-rc.d"
    assert calls[1] == f"install -m 755 /dev/stdin {policy}"
    assert installed(calls[2:]) == ["redis-server"]
    assert calls[-1] == f"rm -f {policy}"


def test_it_leaves_the_machines_own_policy_alone(machine, tmp_path):
    (tmp_path / "sbin/policy-rc.d").touch()
    _, calls = machine(without=["redis-server"])
    assert installed(calls) == ["redis-server"]
    assert not any("policy-rc.d" in call for call in calls)


@pytest.mark.parametrize(
    ("lacking", "cause"), [("apt-get", "no apt-get"), ("sudo", "root or sudo")]
)
def test_it_says_what_to_install_by_hand(machine, lacking, cause):
    done, calls = machine(without=[lacking, "promtool"])
    assert (done.returncode, calls) == (1, [])
    assert cause in done.stderr
    assert "prometheus and promtool" in done.stderr
    assert BROWSER not in done.stderr


def test_a_package_that_the_system_lacks_does_not_hold_back_the_rest(machine):
    done, calls = machine(without=[BROWSER, "wget"], unavailable=BROWSER)
    assert done.returncode == 1
    assert installed(calls) == [BROWSER, "wget"]
    assert done.stderr.splitlines()[1:] == [f"  {BROWSER}"]
