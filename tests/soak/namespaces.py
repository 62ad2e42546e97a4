"""Workers on hosts of their own, whose links are cut and healed. Needs root and iproute2.

Every address here exists only inside network namespaces that this test makes, and they have no
route out. The API stays on loopback: it shares the store with the coordinator, not a network.

pytest -s tests/soak/namespaces.py
"""

import os
import subprocess
import time

import pytest

from tests.integration.jobs import braked, wait_for_progress
from tests.integration.stack import comparable, wait_until

HUB_ADDRESS = "10.77.0.1"
HOSTS = {"a": "10.77.0.2", "b": "10.77.0.3"}


class Network:
    """A hub with a bridge, and a link from it to each host."""

    def __init__(self):
        self.made = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for namespace in self.made:
            subprocess.run(["ip", "netns", "delete", namespace], check=True)

    def build(self):
        for name in ("hub", *HOSTS):
            subprocess.run(["ip", "netns", "add", self._namespace(name)], check=True)
            self.made.append(self._namespace(name))
            self._ip(name, "link set lo up")
        self._ip("hub", "link add bridge0 address 02:00:00:00:00:01 up type bridge")
        self._ip("hub", f"address add {HUB_ADDRESS}/24 dev bridge0")
        for host, address in HOSTS.items():
            peer = f"peer name eth0 netns {self._namespace(host)}"
            self._ip("hub", f"link add to-{host} master bridge0 up type veth {peer}")
            self._ip(host, f"address add {address}/24 dev eth0")
            self._ip(host, "link set eth0 up")
            # Without it, a failed ARP lookup would tell the host that its link is cut.
            self._ip(host, f"neighbour add {HUB_ADDRESS} lladdr 02:00:00:00:00:01 dev eth0")

    def inside(self, name):
        return ["ip", "netns", "exec", self._namespace(name)]

    def delay(self, host, milliseconds, stack):
        """Delay each direction of a link. Needs Debian's vde-switch and vde-wirefilter."""
        near, far, hub = f"near-{host}", f"far-{host}", stack.folder / f"hub-{host}"
        self._ip("hub", f"link add delay-{host} up type bridge")
        self._ip("hub", f"link set to-{host} master delay-{host}")
        for tap, bridge in ((near, "bridge0"), (far, f"delay-{host}")):
            self._ip("hub", f"tuntap add {tap} mode tap")
            self._ip("hub", f"link set {tap} master {bridge} up")
        # Both programs end when their standard input does.
        for command in (
            f"vde_switch --hub --tap {far} --sock {hub}",
            f"wirefilter -v {hub}:tap://{near} -d {milliseconds}",
        ):
            stack.start([*self.inside("hub"), "sh", "-c", f"sleep infinity | {command}"], "delay")
            wait_until((hub / "ctl").exists)

    def cut(self, host):
        """Packets vanish, and no connection is closed."""
        self._ip("hub", f"link set to-{host} nomaster")

    def heal(self, host):
        self._ip("hub", f"link set to-{host} master bridge0")

    def _ip(self, name, command):
        subprocess.run(["ip", "-netns", self._namespace(name), *command.split()], check=True)

    def _namespace(self, name):
        return f"consift-{os.getpid()}-{name}"


@pytest.fixture
def network():
    with Network() as built:
        built.build()
        yield built


def test_links_are_cut_and_healed(network, stack, table_path):
    spec = braked() | {"resampling": {"repeats": 20}}
    redis = stack.redis(password="namespaces", host=HUB_ADDRESS, prefix=network.inside("hub"))
    stack.coordinator("--broker", redis.url, prefix=network.inside("hub"))
    for host in HOSTS:
        stack.worker(redis, prefix=network.inside(host))
    api = stack.server(role="api")
    api.wait_for_slots(2)
    stack.brake.touch()
    job = api.client.submit(table_path, **spec)
    wait_for_progress(job)

    network.cut("a")
    api.wait_for_slots(1, 10)
    wait_for_progress(job, 10)
    # TCP backs off as a cut goes on, so a long one is the harder case.
    for seconds in (30, 2, 8):
        network.cut("b")
        time.sleep(seconds)
        network.heal("b")
        healed_at, enough = time.monotonic(), api.metric("consift_candidates_total") + 50
        wait_until(lambda enough=enough: api.metric("consift_candidates_total") > enough, 10)
        print(f"\nCut for {seconds} s; moving again after {time.monotonic() - healed_at:.1f} s")
    network.heal("a")
    api.wait_for_slots(2, 10)
    wait_until(lambda: all(w["candidates_per_second"] for w in api.cluster()["workers"]), 10)
    stack.brake.unlink()

    assert comparable(job.result(120)) == comparable(stack.in_process(table_path, **spec))
