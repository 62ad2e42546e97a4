"""Real Redis, PostgreSQL and Consift processes on loopback, for tests and benchmarks to start."""

import atexit
import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from functools import cached_property
from pathlib import Path

import psutil
import psycopg
import redis
import requests
from prometheus_client.parser import text_string_to_metric_families

from consift.client import Client

ROOT = Path(__file__).parents[2]
CONSIFT = [sys.executable, "-m", "consift_services"]
ODD_MODELS = (
    "braked",
    "crashing",
    "hanging",
    "raising",
    "sleeping",
    "slow_to_check",
    "greedy",
    "stuck",
    "slow_to_fit",
)


def wait_until(condition, seconds=60.0, what=None):
    """Return the first true value of `condition`. A server that is away counts as false."""
    start = time.monotonic()
    while True:
        with contextlib.suppress(requests.ConnectionError, redis.ConnectionError):
            if value := condition():
                return value
        if (waited := time.monotonic() - start) > seconds:
            raise AssertionError(f"Waited {seconds} s for {what or condition}")
        time.sleep(min(0.03 + waited / 20, 0.2))  # Polling takes CPU from what is awaited.


def comparable(result):
    """Return the part of a result that depends only on the table, the spec and the seed."""
    document = result if isinstance(result, dict) else result.to_dict()
    plain = json.loads(json.dumps(document))
    return {key: value for key, value in plain.items() if key not in {"cost", "provenance"}}


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def peak_bytes(pid):
    """Return the most memory that a process has held at once."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10


_RESERVED = contextlib.ExitStack()
atexit.register(_RESERVED.close)


def free_port():
    """The port stays bound, or another test could be given it before its server listens.

    Connections to it are refused until then. SO_REUSEADDR lets the server bind it too.
    """
    holder = _RESERVED.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


class Process:
    """A command in a process group of its own, with its output in a file."""

    user = None

    def __init__(self, command, log_path, env):
        self.command, self.log_path, self.env = list(map(str, command)), log_path, env
        self.start()

    def start(self):
        with self.log_path.open("ab") as log:
            self._log_start = log.tell()
            self.popen = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self.env,
                cwd="/" if self.user else self.log_path.parent,
                user=self.user,
                start_new_session=True,
            )
        self._group_is_ours = True

    @property
    def log(self):
        """What it has written since it last started."""
        return self.log_path.read_bytes()[self._log_start :].decode(errors="replace")

    def wait_for_log(self, pattern, seconds=120):
        def found():
            ended = self.popen.poll() is not None
            match = re.search(pattern, self.log)
            assert match or not ended, f"{self.command} ended:\n{self.log}"
            return match

        return wait_until(found, seconds, pattern)

    def family(self):
        parent = psutil.Process(self.popen.pid)
        return [parent, *parent.children(recursive=True)]

    def scoring_children(self):
        """Of the processes that have given way to the others, these are no studies."""
        usual = psutil.Process(self.popen.pid).nice()
        lowered, studies = self._those(lambda each: each.nice() > usual), self.studies()
        return [process for process in lowered if process not in studies]

    def studies(self):
        """By default their memory is limited to less than that of the API's helpers."""
        return self._those(lambda each: 0 < each.rlimit(psutil.RLIMIT_DATA)[0] < 4e9)

    def limit(self, kind, limits_for):
        """Set a resource limit on each process, and so on those that they start later."""
        self._those(lambda each: each.rlimit(kind, limits_for(each)))

    def limit_memory(self, more_bytes):
        self.limit(psutil.RLIMIT_DATA, lambda each: (each.memory_info().data + more_bytes,) * 2)

    def _those(self, condition):
        found = []
        for process in self.family():
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.status() != psutil.STATUS_ZOMBIE and condition(process):
                    found.append(process)
        return found

    def cpu_seconds(self):
        family = self.family() if self.popen.poll() is None else []
        return sum(sum(process.cpu_times()[:4]) for process in family)

    def signal_all(self, number):
        if self._group_is_ours:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.popen.pid, number)

    def freeze(self):
        self.signal_all(signal.SIGSTOP)

    def thaw(self):
        self.signal_all(signal.SIGCONT)

    def kill(self):
        self.signal_all(signal.SIGKILL)
        self.popen.wait()
        self._group_is_ours = False

    def remove(self):
        self.kill()

    def stop(self):
        """Stop it gently, and return its exit code."""
        self.popen.terminate()
        code = self.popen.wait(60)
        self.kill()
        return code


class Redis(Process):
    """Keeps nothing on disk, so it restarts empty."""

    def __init__(self, log_path, env, password=None, host="127.0.0.1", prefix=(), options=()):
        self.port = port = free_port()
        self.url = f"redis://{f':{password}@' if password else ''}{host}:{port}/0"
        command = [*prefix, "redis-server", "--bind", host, "--port", port, "--save", "", *options]
        super().__init__(command + (["--requirepass", password] if password else []), log_path, env)

    @cached_property
    def client(self):
        return redis.Redis.from_url(self.url, protocol=2)

    def start(self):
        super().start()
        self.wait_for_log("Ready to accept connections")


class Postgres(Process):
    """A server of its own, in a folder that it removes. As root it runs as `postgres`."""

    PASSWORD = "password_of_postgres"

    def __init__(self, log_path, env, primary=None):
        """With a `primary`, it is a standby that streams from that."""
        self.port, self._databases = free_port(), itertools.count()
        self._folder = Path(tempfile.mkdtemp(prefix="consift-postgres-"))
        (self._folder / "password").write_text(self.PASSWORD)
        if os.geteuid() == 0:
            self.user = "postgres"
            shutil.chown(self._folder, self.user)
        self.data = self._folder / "data"
        setup = ["--username=consift", "--auth=scram-sha-256", "--pwfile=password"]
        make = [postgres_program("initdb"), *setup, "--encoding=UTF8", "--no-locale"]
        if primary:
            make = [postgres_program("pg_basebackup"), "-R", "-c", "fast", "-d", primary.url()]
        make += ["--no-sync", "-D", self.data]
        subprocess.run(make, user=self.user, cwd=self._folder, check=True, capture_output=True)
        where = ["-D", self.data, "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        super().__init__([postgres_program("postgres"), "-F", *where], log_path, env)

    def start(self):
        super().start()
        self.wait_for_log("ready to accept (read-only )?connections")

    def url(self, database="postgres"):
        return f"postgresql://consift:{self.PASSWORD}@127.0.0.1:{self.port}/{database}"

    def execute(self, *statements):
        """Return the first value that the last statement gives, if any."""
        with psycopg.connect(self.url(), autocommit=True) as connection:
            *_, cursor = map(connection.execute, statements)
            return cursor.description and cursor.fetchone()[0]

    def new_database(self, name=None, options=""):
        """Return the URL of an empty database."""
        name = name or f"store_{next(self._databases)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def signal_all(self, number):
        """Each of its processes has a group of its own."""
        family = []
        with contextlib.suppress(psutil.NoSuchProcess):
            family = self.family() if self.popen.poll() is None else []
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def remove(self):
        if self.popen.poll() is None:  # Unlike SIGKILL, this frees its shared memory.
            self.thaw()
            self.popen.send_signal(signal.SIGQUIT)
            self.popen.wait(60)
        shutil.rmtree(self._folder, ignore_errors=True)


def postgres_program(name):
    """Debian keeps the server's programs off PATH."""
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(installed[-1]) if installed else name


class Server(Process):
    """`consift serve` or `consift api`. It restarts on the same port."""

    token = None

    def wait_until_serving(self):
        self.url = self.wait_for_log(r"serving at (http://\S+)")[1]
        self.client = Client(self.url, self.token, patience=60)
        return self

    def get(self, path, **options):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return requests.get(self.url + path, headers=headers, timeout=60, **options)

    def cluster(self):
        return self.get("/v1/cluster").json()

    def wait_for_slots(self, slots, seconds=120):
        wait_until(lambda: self.cluster()["slots"] == slots, seconds, f"{slots} slots")

    def metric(self, name, **labels):
        """Return the sum of a metric's samples that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [s for family in families for s in family.samples if s.name == name]
        assert samples, f"There is no metric {name}"
        return sum(s.value for s in samples if labels.items() <= s.labels.items())


class Stack:
    """Starts processes in `folder`, and kills them all on exit.

    Each can use the models in odd_models.py, which are installed through their entry point.
    """

    def __init__(self, folder):
        self.folder = Path(folder)
        self.data_dir = self.folder / "data"
        self.brake = self.folder / "brake"
        """While this file exists, the model `braked` is slow."""
        self.processes = []
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("CONSIFT_")}
        paths = [self._install_odd_models(), ROOT, *filter(None, [os.getenv("PYTHONPATH")])]
        self.env = inherited | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
        self.env["BRAKE_FILE"] = str(self.brake)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill_all()

    def kill_all(self):
        for process in reversed(self.processes):
            process.remove()

    def start(self, command, name, env=None, kind=Process):
        return self._keep(kind(command, self._log_path(name), self.env | (env or {})))

    def redis(self, **options):
        return self._keep(Redis(self._log_path("redis"), self.env, **options))

    def postgres(self, primary=None):
        return self._keep(Postgres(self._log_path("postgres"), self.env, primary))

    def server(self, *options, role="serve", token=None, env=None, prefix=(), wait=True):
        """With no options: the embedded server, on a free port, with a slot per core."""
        where = ["--port", free_port(), "--data-dir", self.data_dir]
        command = [*prefix, *CONSIFT, role, *where, *options]
        secret = {"CONSIFT_TOKEN": token} if token else {}
        server = self.start(command, role, secret | (env or {}), Server)
        server.token = token
        return server.wait_until_serving() if wait else server

    def coordinator(self, *options, prefix=()):
        command = [*prefix, *CONSIFT, "coordinator", "--data-dir", self.data_dir, *options]
        return self.start(command, "coordinator")

    def worker(self, broker, concurrency=1, *options, env=None, prefix=()):
        command = [*prefix, *CONSIFT, "worker", "--concurrency", concurrency, *options]
        return self.start(command, "worker", {"CONSIFT_BROKER": broker.url} | (env or {}))

    def run(self, *arguments, env=None):
        """Run a `consift` command to its end."""
        command = [*CONSIFT, *map(str, arguments)]
        options = {"env": self.env | (env or {}), "cwd": self.folder, "timeout": 120}
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    def in_process(self, table, **spec):
        """Return what `consift.select(..., n_jobs=1)` gives where the odd models are installed."""
        code = (
            "import consift, json, sys; spec = json.loads(sys.argv[2]);"
            "print(json.dumps(consift.select(sys.argv[1], n_jobs=1, **spec).to_dict()))"
        )
        command = [sys.executable, "-c", code, str(table), json.dumps(spec)]
        return json.loads(subprocess.check_output(command, env=self.env | {"BRAKE_FILE": ""}))

    @contextlib.contextmanager
    def braking(self):
        """Gives a function that lists the processes that have begun slow work since."""
        notes = self.brake.with_name("work")
        notes.write_text("")
        self.brake.touch()
        try:
            yield lambda: [int(pid) for pid in notes.read_text().split()]
        finally:
            self.brake.unlink(missing_ok=True)

    def logs(self):
        return "\n".join(f"--- {p.log_path.name}\n{p.log_path.read_text()}" for p in self.processes)

    def _keep(self, process):
        self.processes.append(process)
        return process

    def _log_path(self, name):
        return self.folder / f"{len(self.processes)}-{name}.log"

    def _install_odd_models(self):
        info = self.folder / "plugins" / "odd_models-1.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text("Name: odd-models\nVersion: 1\n")
        points = (f"{name} = tests.integration.odd_models:{name.upper()}" for name in ODD_MODELS)
        queries = ["[consift.queries]", "count = tests.integration.odd_models:count"]
        (info / "entry_points.txt").write_text("\n".join(["[consift.models]", *points, *queries]))
        return info.parent
