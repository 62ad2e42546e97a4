"""What the service costs, how it scales, and how it shares its workers. Needs Redis and PostgreSQL.

python -m benchmarks.cluster [--data DIR] [PART ...]
"""

import argparse
import http.client
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from subprocess import check_output
from typing import Any, NamedTuple

import numpy as np
import psutil

import consift
from benchmarks.timing import wall_seconds
from consift.data.preparation.prepare import prepare
from consift.service.store import Store
from consift.service.store.jobs import NewJob, Submission
from consift.simulation import dissolution_table
from consift.spec.given import parse_spec
from consift.spec.presets import SELECTIONS
from consift_api.app import create_app
from consift_api.context import Settings
from consift_api.slot_queries import ask
from tests.integration.forwarder import Forwarder
from tests.integration.jobs import QUICK, candidates, planted_table, wait_for_progress, with_model
from tests.integration.stack import Server, Stack, comparable, wait_until
from tests.soak.namespaces import HUB_ADDRESS, Network
from tests.unit.api.conftest import SETTINGS

PING = """import redis, sys, timeit
ping = redis.from_url(sys.argv[1]).ping
print(round(1000 * min(timeit.repeat(ping, number=1))))"""
SLEEP_SECONDS = (0.025, 0.01)
POLLING_SECONDS = 5
ENDLESS = with_model("sleeping", seconds=0.1) | {"resampling": {"repeats": 50}}


class Row(NamedTuple):
    measure: str
    ours: str
    peer: str
    ratio: str
    target: str


class Job(NamedTuple):
    table: Path
    spec: dict[str, Any]


def celery_cluster(stack: Stack, workers: int, slots: int, *options: Any) -> Server:
    redis = stack.redis()
    for _ in range(workers):
        stack.worker(redis, slots)
    server = stack.server("--broker", redis.url, *options)
    server.wait_for_slots(workers * slots)
    return server


def two_slots(stack: Stack) -> dict[str, Callable[[], Server]]:
    return {
        "two Celery workers": lambda: celery_cluster(stack, 2, 1),
        "a local pool of two": lambda: stack.server("--concurrency", 2),
    }


def overhead(stack: Stack, job: Job) -> Iterator[Row]:
    """CPU is that of every process: client, API, coordinator, Redis and workers."""

    def cost(run: Callable[..., consift.Result], processes: list[Any]) -> tuple[Any, float, float]:
        def cpu() -> float:
            return time.process_time() + sum(process.cpu_seconds() for process in processes)

        run(**job.spec | {"resampling": {"repeats": 1}, "outer_folds": 0, "seed": 1})
        cpu_before, started = cpu(), time.perf_counter()
        result = run(**job.spec)
        return comparable(result), cpu() - cpu_before, time.perf_counter() - started

    expected, local_cpu, local_wall = cost(lambda **spec: consift.select(job.table, 1, **spec), [])
    for name, start in two_slots(stack).items():
        client = start().client
        result, cpu, wall = cost(
            lambda client=client, **spec: client.submit(job.table, **spec).result(), stack.processes
        )
        assert result == expected
        stack.kill_all()
        peer = f"{local_cpu:.1f} s in process"
        yield Row(
            f"CPU with {name}", f"{cpu:.1f} s", peer, f"{cpu / local_cpu - 1:+.1%}", "under +10%"
        )
        peer = f"{local_wall:.1f} s on one core"
        yield Row(f"Time with {name}", f"{wall:.1f} s", peer, f"{local_wall / wall:.2f}x", "1.8x")


def median_ms(work: Callable[[], object], pause: float = 0.0) -> float:
    """Pauses of up to `pause` seconds keep the calls out of step with the server's timers."""
    seconds = []
    for share in np.linspace(0, 1, 21):
        time.sleep(pause * share)
        seconds.append(wall_seconds(work)[0])
    return 1000 * float(np.median(seconds))


def tiny_job(stack: Stack, _: Job) -> Iterator[Row]:
    table = planted_table(40, 11).to_csv(index=False).encode()
    local = median_ms(partial(consift.select, table, **QUICK))
    for name, start in two_slots(stack).items():
        client = start().client
        ours = median_ms(lambda client=client: client.submit(table, **QUICK).result(), 0.1)
        stack.kill_all()
        times = f"{ours:.0f} ms", f"{local:.0f} ms in process"
        yield Row(f"A tiny job, POST to result, with {name}", *times, f"{ours / local:.1f}x", "")


def full_store(stack: Stack, _: Job) -> Iterator[Row]:
    server = stack.server("--concurrency", 1)
    job = server.client.submit(planted_table(), **QUICK)
    job.result()
    prepared, store = prepare(planted_table(), parse_spec(QUICK)), Store(stack.data_dir)
    filler = NewJob("t.csv", b"table", "{}", *prepared)
    paths = {"Status": f"/v1/jobs/{job.id}", "A page of jobs": "/v1/jobs", "Metrics": "/metrics"}
    paths["A search"] = "/v1/jobs?q=planted"

    def times_after(more_jobs: int) -> dict[str, float]:
        for _ in range(more_jobs):
            store.jobs.fail(store.jobs.add(filler, Submission(), 1000).id, "filler")
        get = partial(server.client.request, "GET")
        return {name: median_ms(partial(get, path)) for name, path in paths.items()}

    few, many = times_after(99), times_after(4900)
    for name, ours in many.items():
        times = f"{ours:.1f} ms", f"{few[name]:.1f} ms with 100"
        yield Row(f"{name}, with 5,000 jobs stored", *times, f"{ours / few[name]:.1f}x", "")


def sleeping_paper(job: Job, seconds: float) -> dict[str, Any]:
    """The `paper` preset, with a sleep in place of each of its two forests."""
    methods = [
        method
        | {
            "model": method["model"]
            | {"name": "sleeping", "params": {"seconds": seconds, "for": method["model"]["name"]}}
        }
        for method in SELECTIONS["paper"]["methods"]
    ]
    return job.spec | {"preset": "paper", "methods": methods, "final_model": methods[1]["model"]}


def busy_slots(stack: Stack, job: Job) -> Iterator[Row]:
    """Only the sleeps count as busy, from the job's start to its end."""
    server = celery_cluster(stack, 4, 16)
    every_slot = with_model("sleeping", seconds=0.1) | {"resampling": {"repeats": 16}}
    server.client.submit(planted_table(), **every_slot | {"outer_folds": 0}).result()
    for seconds in SLEEP_SECONDS:
        cost = server.client.submit(job.table, **sleeping_paper(job, seconds)).result().cost
        asleep, available = cost["candidates"] * seconds, 64 * cost["wall_seconds"]
        measure = f"64 slots on a `paper` job of {cost['candidates']:,} sleeps of {seconds} s"
        peer = f"{available:,.0f} s available"
        yield Row(measure, f"{asleep:,.0f} s busy", peer, f"{asleep / available:.1%}", "90%")


def far_worker(stack: Stack, job: Job) -> Iterator[Row]:
    """A worker of 16 slots in a network namespace of its own. Needs root, and vde-wirefilter."""
    spec = sleeping_paper(job, 0.005)
    warm_up = with_model("sleeping", seconds=0.1) | {"resampling": {"repeats": 8}, "outer_folds": 0}
    with Network() as network:
        network.build()
        for host, one_way in (("a", 25), ("b", 50)):
            network.delay(host, one_way, stack)
        redis = stack.redis(password="namespaces", host=HUB_ADDRESS, prefix=network.inside("hub"))
        stack.coordinator("--broker", redis.url, prefix=network.inside("hub"))
        api, paces = stack.server(role="api"), {}
        for host in ("hub", "a", "b"):
            worker = stack.worker(redis, 16, prefix=network.inside(host))
            api.wait_for_slots(16)
            api.client.submit(planted_table(), **warm_up).result()
            cost = api.client.submit(job.table, **spec).result().cost
            paces[host] = cost["candidates"] / cost["wall_seconds"]
            ping = [*network.inside(host), sys.executable, "-c", PING, redis.url]
            measure = f"Candidates a second, with a round trip of {int(check_output(ping))} ms"
            near, ratio = f"{paces['hub']:,.0f} on loopback", paces[host] / paces["hub"]
            yield Row(measure, f"{paces[host]:,.0f}", near, f"{ratio:.0%}", "90%")
            worker.stop()
            api.wait_for_slots(0)


def ceiling(stack: Stack, job: Job) -> Iterator[Row]:
    """The workers take most of this machine, so the coordinator is judged by its CPU time."""
    redis = stack.redis()
    stack.worker(redis, 16)
    coordinator = stack.coordinator("--broker", redis.url, "--task-seconds", 0)
    api = stack.server(role="api")
    api.wait_for_slots(16)
    running = api.client.submit(job.table, **sleeping_paper(job, 0))

    def sample(least_tasks: int) -> np.ndarray:
        while (tasks := api.cluster()["totals"]["tasks"]) < least_tasks:
            time.sleep(0.25)
        return np.array([tasks, sum(coordinator.family()[0].cpu_times()[:2]), time.perf_counter()])

    tasks, cpu, wall = -sample(500) + sample(5000)
    running.cancel()
    ours = f"{tasks / cpu:,.0f} ({tasks / wall:,.0f} per second seen here)"
    yield Row(
        "Tasks per second of the coordinator's CPU", ours, "", f"{tasks / cpu / 1000:.1f}x", "1,000"
    )


def bounds(stack: Stack, _: Job) -> Iterator[Row]:
    server = celery_cluster(stack, 1, 2)
    redis = stack.processes[0].client

    def first_message(rows: int) -> int:
        with redis.monitor() as monitor:
            running = server.client.submit(planted_table(rows), **QUICK)
            commands = (command["command"] for command in monitor.listen())
            size = len(next(command for command in commands if command.startswith("LPUSH")))
        running.delete()
        wait_until(lambda: not redis.keys("consift:table:*"))
        return size

    small, large = first_message(60), first_message(20_000)
    sizes = f"{large:,} B", f"{small:,} B with 60 rows"
    yield Row("A message, with 20,000 rows", *sizes, f"{large / small:.2f}x", "1x")

    def usage_after(seeds: range) -> dict[str, int]:
        spec = QUICK | {"resampling": {"repeats": 1}, "outer_folds": 0}
        tables = (planted_table(30, 4, seed).to_csv(index=False).encode() for seed in seeds)
        for each in [server.client.submit(table, **spec) for table in tables]:
            assert each.wait()["status"] == "succeeded"
            each.delete()
        return {
            "Memory of API and coordinator": psutil.Process(server.popen.pid).memory_info().rss,
            "Memory of Redis": redis.info("memory")["used_memory"],
            "The store, with the jobs deleted": (stack.data_dir / "consift.db").stat().st_size,
        }

    early, late = usage_after(range(100)), usage_after(range(100, 500))
    for name, size in late.items():
        sizes = f"{size / 1e6:.2f} MB", f"{early[name] / 1e6:.2f} MB after 100"
        yield Row(f"{name}, after 500 jobs", *sizes, f"{size / early[name]:.2f}x", "bounded")


def sharing(stack: Stack, job: Job) -> Iterator[Row]:
    server = celery_cluster(stack, 1, 2)
    table = planted_table()
    server.client.submit(table, **QUICK).result()
    for name, (huge_table, spec) in {
        "a `paper` job": (job.table, job.spec | {"preset": "paper"}),
        "candidates of 10 minutes": (table, with_model("sleeping", seconds=600)),
    }.items():
        huge = server.client.submit(huge_table, **spec)
        time.sleep(2)
        started = time.perf_counter()
        small = server.client.submit(table, **QUICK)
        wait_until(lambda small=small: candidates(small))
        yield within_2_s(f"A small job's first scores, behind {name}", started)
        small.result()
        time.sleep(2)
        started = time.perf_counter()
        huge.cancel()
        wait_until(lambda: holds_nothing(stack.processes[0].client))
        yield within_2_s(f"The worker is free after cancelling {name}", started)


def beside_queries(stack: Stack, _: Job) -> Iterator[Row]:
    """Two queries that do not end want both slots."""
    server, table = stack.server("--concurrency", 2), planted_table()
    spec = with_model("sleeping", seconds=0.02) | {"outer_folds": 4}
    (first := server.client.submit(table, **spec)).wait()
    alone, _ = wall_seconds(lambda: server.client.submit(table, **spec).wait())
    app = create_app(Store(stack.data_dir), Settings(**SETTINGS))

    def query(key: str) -> None:
        with app.test_request_context():
            ask(first.id, "count", key=key, slowly=True)

    with ThreadPoolExecutor(2) as threads, stack.braking() as begun:
        threads.map(query, ["features", "selected"])
        wait_until(lambda: len(begun()) == 2)
        time.sleep(5)
        beside, _ = wall_seconds(lambda: server.client.submit(table, **spec).wait())
    times = f"{beside:.1f} s", f"{alone:.1f} s alone"
    yield Row("A job beside two endless queries", *times, f"{beside / alone:.1f}x", "3x")


def hard_jobs(stack: Stack, _: Job) -> Iterator[Row]:
    """Jobs that would take all of a coordinator. Memory is that of all the server's processes."""
    server, small = stack.server("--concurrency", 2), planted_table()
    server.client.submit(small, **QUICK).result()
    genetic = {"methods": [{"search": "genetic", "population": 5000, "generations": 10}]}
    for name, (table, spec) in {
        "a population of 5,000 on 658 x 1,680": (planted_table(658, 1680), genetic),
        "forward steps on 40 x 20,000": (planted_table(40, 20_000), {"methods": ["forward"]}),
    }.items():
        idle = megabytes(server)
        huge = server.client.submit(table, targets=QUICK["targets"], **spec)
        peak = max(time.sleep(0.5) or megabytes(server) for _ in range(40))
        started = time.perf_counter()
        beside = server.client.submit(small, **QUICK)
        wait_until(lambda beside=beside: candidates(beside))
        yield within_2_s(f"A small job's first scores, beside {name}", started)
        measure = f"Memory in 20 s of {name}, with {candidates(huge):,} candidates scored"
        yield Row(measure, f"{peak:.0f} MB", f"{idle:.0f} MB idle", "", "1 GB")
        beside.result()
        study, started = (
            max(server.studies(), key=lambda p: p.cpu_times().user),
            time.perf_counter(),
        )
        huge.cancel()
        wait_until(lambda study=study: is_at_rest(study) and not server.cluster()["busy_slots"])
        yield within_2_s("Its slots and its study are free after a cancel", started)


def full_coordinator(stack: Stack, _: Job) -> Iterator[Row]:
    """Heavy jobs take all 16 of --max-running-jobs, and more are queued."""
    server, small = stack.server("--concurrency", 2), planted_table()
    server.client.submit(small, **QUICK).result()
    for name, spec in {
        "`paper` jobs": {"targets": QUICK["targets"], "preset": "paper"},
        "jobs with candidates of 10 minutes": with_model("sleeping", seconds=600),
    }.items():
        first = server.client.submit(planted_table(658, 400), **spec)
        heavy = [first, *(server.client.run_again(first.id, seed=n) for n in range(1, 18))]
        wait_until(lambda: server.cluster()["jobs"]["running"] == 16)
        waits = []
        for _ in range(10):
            time.sleep(2)
            started = time.perf_counter()
            beside = server.client.submit(small, **QUICK)
            wait_until(partial(candidates, beside))
            waits.append(time.perf_counter() - started)
            beside.delete()
        ours = f"{np.median(waits):.2f} s, at most {max(waits):.2f} s in {len(waits)}"
        yield Row(f"A small job's first scores, behind 18 {name}", ours, "", "", "2 s")
        for each in reversed(heavy):
            each.delete()


def wide_job(stack: Stack, _: Job) -> Iterator[Row]:
    """Memory is that of all the server's processes, five times a second."""
    server = stack.server("--concurrency", 2)
    server.client.submit(planted_table(), **QUICK).result()
    idle = peak = megabytes(server)
    with ThreadPoolExecutor(1) as thread:
        submit = partial(server.client.submit, planted_table(40, 20_000), targets=QUICK["targets"])
        result = thread.submit(lambda: submit().result())
        while not result.done():
            peak = max(peak, megabytes(server))
            time.sleep(0.2)
    assert {"x0", "x1"} <= set(result.result().selected)
    measure = "Memory of a server with two slots, for the default job on 40 x 20,000"
    yield Row(measure, f"{peak:.0f} MB", f"{idle:.0f} MB idle", "", "1 GB")


def failover(stack: Stack, _: Job) -> Iterator[Row]:
    old, new = stack.redis(), stack.redis()
    with Forwarder(old.port) as address:
        stack.worker(address, 2)
        server = stack.server("--broker", address.url)
        running = server.client.submit(planted_table(), **ENDLESS)
        wait_for_progress(running)
        started, address.target = time.perf_counter(), new.port
        old.client.replicaof("127.0.0.1", new.port)
        wait_until(lambda: new.client.keys("consift:table:*"))
        wait_for_progress(running)
        seconds = time.perf_counter() - started
    yield Row("New scores after a Redis failover", f"{seconds:.1f} s", "", "", "10 s")


def takeover(stack: Stack, _: Job) -> Iterator[Row]:
    redis, store = stack.redis(), ("--store", stack.postgres().new_database())
    stack.worker(redis, 2)
    leader = stack.coordinator("--broker", redis.url, *store)
    api = stack.server(*store, role="api")
    running = api.client.submit(planted_table(), **ENDLESS)
    for fault in ("freeze", "kill", "stop"):
        wait_for_progress(running)
        standby = stack.coordinator("--broker", redis.url, *store)
        standby.wait_for_log("Standing by")
        started = time.perf_counter()
        getattr(leader, fault)()
        standby.wait_for_log("in its journal")
        wait_for_progress(running)
        seconds, leader = time.perf_counter() - started, standby
        yield Row(f"New scores after a {fault} of the leader", f"{seconds:.1f} s", "", "", "10 s")


def megabytes(server: Server) -> float:
    """Pages that processes share count once."""
    total = 0
    for process in server.family():
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6


def is_at_rest(study: psutil.Process) -> bool:
    try:
        return not any(file.path.endswith("consift.db") for file in study.open_files())
    except psutil.NoSuchProcess:
        return True


def holds_nothing(redis: Any) -> bool:
    """Judge by the worker's own next heartbeat, which adds up to a quarter of a second."""
    with redis.monitor() as monitor:
        commands = (command["command"] for command in monitor.listen())
        return '"held":{}' in next(command for command in commands if '"heartbeat"' in command)


def within_2_s(measure: str, started: float) -> Row:
    return Row(measure, f"{time.perf_counter() - started:.2f} s", "", "", "2 s")


def polling(stack: Stack, job: Job) -> Iterator[Row]:
    """The embedded server, whose API shares the machine with all the scoring."""
    server = stack.server()
    finished = server.client.submit(planted_table(), **QUICK)
    finished.result()
    pauses = {"4 times a second": 0.25, "without a pause": 0.0}
    idle = {name: p99(server, finished.id, pause) for name, pause in pauses.items()}
    for name, pause in pauses.items():
        running = server.client.submit(job.table, **job.spec | {"preset": "paper"})
        wait_until(lambda running=running: running.status()["partial"])
        busy = p99(server, running.id, pause)
        assert running.cancel()["status"] == "cancelled"
        times = f"{busy:.1f} ms, no errors", f"{idle[name]:.1f} ms when idle"
        yield Row(f"p99 of 50 clients that poll {name}", *times, f"{busy / idle[name]:.1f}x", "3x")


def p99(server: Server, job_id: str, pause: float) -> float:
    deadline = time.perf_counter() + POLLING_SECONDS

    def poll(seed: int) -> list[float]:
        latencies, pauses = [], random.Random(seed)
        with closing(http.client.HTTPConnection(server.url.removeprefix("http://"))) as connection:
            while time.perf_counter() < deadline:
                time.sleep(pauses.uniform(0, 2 * pause))
                started = time.perf_counter()
                connection.request("GET", f"/v1/jobs/{job_id}")
                response = connection.getresponse()
                assert (response.status, response.read()[:1]) == (200, b"{")
                latencies.append(time.perf_counter() - started)
        return latencies

    with ThreadPoolExecutor(50) as threads:
        return 1000 * float(np.quantile(np.concatenate(list(threads.map(poll, range(50)))), 0.99))


PARTS = {
    part.__name__: part
    for part in (
        overhead,
        tiny_job,
        full_store,
        busy_slots,
        far_worker,
        ceiling,
        bounds,
        sharing,
        beside_queries,
        hard_jobs,
        full_coordinator,
        wide_job,
        failover,
        takeover,
        polling,
    )
}


def paper_sized_job(data: Path | None, folder: Path) -> Job:
    if data:
        spec = {"targets": ["q_1", "q_2", "q_3"], "ignore": ["product"], "metric": "f2"}
        return Job(data / "simulated" / "sopf.csv", spec)
    table, truth = dissolution_table()
    table.to_csv(folder / "dissolution.csv", index=False)
    return Job(folder / "dissolution.csv", truth["spec"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"some of: {', '.join(PARTS)}")
    arguments = parser.parse_args()
    print("| Measure | Consift | Against | Ratio | Target |\n|---|---|---|---|---|")
    for name in arguments.parts or PARTS:
        with tempfile.TemporaryDirectory() as folder, Stack(folder) as stack:
            for row in PARTS[name](stack, paper_sized_job(arguments.data, Path(folder))):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
