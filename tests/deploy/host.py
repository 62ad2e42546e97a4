"""Runs containers as plain processes: their paths become folders, and their hosts loopback."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import requests

from consift.client import Client
from tests.deploy.definitions import SECRETS
from tests.deploy.image import HOST_ENV
from tests.integration.stack import Stack, free_port, postgres_program, wait_until

PORTS = (5432, 6379, 6380, 8000, 9090)
_HOST_NAME = r"0\.0\.0\.0|\b(?:api|postgres|prometheus|redis)(?=:\d)"


class Host(Stack):
    def __init__(self, folder, image, containers):
        super().__init__(folder)
        self.image, self.containers = image, containers
        # Nothing of the checkout is on the path, so the image must be complete.
        self.env = HOST_ENV | {"HOME": str(self.folder / "no-home")}
        self.ports = {port: free_port() for port in PORTS}
        self.client = Client(self.url(8000), SECRETS["CONSIFT_TOKEN"], patience=60)

    def url(self, port):
        return f"http://127.0.0.1:{self.ports[port]}"

    def volume(self, name):
        # All of them share the kernel, so that the tests compile it only once.
        kernel = name.endswith("kernel")
        return self.image.path("/var/cache/consift") if kernel else self.folder / "volumes" / name

    def create(self, name, **env):
        container = self.containers[name]
        return Instance(self, name, container._replace(env=container.env | env))

    def up(self, *names):
        instances = [self.create(name).start() for name in names]
        for instance in instances:
            instance.wait_until_healthy()
        return instances

    def postgres_as_defined(self):
        """The image's own start-up cannot run here, so the system's server stands in for it."""
        defined, server = self.containers["postgres"].env, self.postgres()
        assert (defined["POSTGRES_USER"], defined["POSTGRES_PASSWORD"]) == (
            "consift",
            server.PASSWORD,
        )
        server.new_database(defined["POSTGRES_USER"])
        self.ports[5432] = server.port
        instance = self.create("postgres")
        instance.env["PATH"] += f":{Path(postgres_program('pg_isready')).parent}"
        assert instance.healthy()

    def cluster(self):
        return self.client.request("GET", "/v1/cluster").json()

    def wait_for_slots(self, slots):
        wait_until(lambda: self.cluster()["slots"] == slots, what=f"{slots} slots")


class Instance:
    def __init__(self, host, name, container):
        self._host, self._name, self._container = host, name, container
        self.paths = {"/opt/consift": host.image.path("/opt/consift")}
        private = Path(tempfile.mkdtemp(prefix=name, dir=host.folder))
        for target, source in container.mounts.items():
            shared = isinstance(source, str)
            self.paths[target] = host.volume(source) if shared else private / target.lstrip("/")
        for target, source in container.mounts.items():
            self._mount(source, self.paths[target])
        env = (host.image.env if container.ours else {}) | container.env
        self.env = host.env | {key: self.localize(value) for key, value in env.items()}
        self.env["PATH"] = self.env["PATH"].replace("$PATH", HOST_ENV["PATH"])

    def localize(self, text):
        """A path that is not mounted would be this machine's own, so it is made unusable."""
        paths = {"/tmp": "/dev/null/tmp", "/var": "/dev/null/var"} | self.paths
        known = {str(key): str(value) for key, value in (paths | self._host.ports).items()}
        words = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
        pattern = rf"(?<![\w/-])(?:{words})\b|{_HOST_NAME}"
        return re.sub(pattern, lambda found: known.get(found[0], "127.0.0.1"), text)

    def start(self):
        container = self._container
        command = [*(container.entrypoint or self._host.image.entrypoint), *container.arguments]
        self.process = self._host.start(map(self.localize, command), self._name, self.env)
        return self

    def execute(self, *command, stdin=b""):
        command = list(map(self.localize, command))
        options = {"env": self.env, "cwd": self._host.folder, "timeout": 60}
        return subprocess.run(command, input=stdin, capture_output=True, **options)

    def healthy(self):
        return all(
            requests.get(self.localize(check), timeout=60).ok
            if isinstance(check, str)
            else self.execute(*check).returncode == 0
            for check in self._container.checks
        )

    def wait_until_healthy(self):
        def healthy():
            assert self.process.popen.poll() is None, self.process.log
            return self.healthy()

        wait_until(healthy, 120, f"{self._name} to be healthy")

    def _mount(self, source, place):
        place.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(source, Path):
            place.mkdir(exist_ok=True)
        elif source.is_dir():
            place.mkdir()
            for file in source.iterdir():
                (place / file.name).write_text(self.localize(file.read_text()))
        else:
            shutil.copy(source, place)
