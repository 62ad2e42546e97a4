"""Random faults, one after another, while jobs run. SOAK_FAULTS and SOAK_SEED choose the run.

pytest -s tests/soak/random_faults.py
"""

import os
import random
import re
import time
from collections import defaultdict
from contextlib import suppress

import psutil
import pytest

from consift.service.broker import REPORTS_KEY
from tests.integration.jobs import braked
from tests.integration.stack import comparable, wait_until

FAULTS = int(os.getenv("SOAK_FAULTS", "100"))
SEED = int(os.getenv("SOAK_SEED", "0"))
MOVES_AGAIN_SECONDS = 10
JOBS_AT_ONCE = 2
JOB_SEEDS = 3


class Cluster:
    """Each method in FAULT_KINDS breaks something, and returns when the part is back."""

    def __init__(self, stack, chance, on_postgres):
        self.chance = chance
        self.redis = stack.redis(password="soak")
        self.workers = [stack.worker(self.redis, slots) for slots in (1, 2)]
        self.database = stack.postgres() if on_postgres else None
        store = ("--store", self.database.new_database()) if on_postgres else ()
        self.coordinators = [
            stack.coordinator("--broker", self.redis.url, *store) for _ in range(1 + on_postgres)
        ]
        self.api = stack.server(*store, role="api")
        self.api.wait_for_slots(3)

    def kill_a_child(self):
        children = wait_until(lambda: [c for w in self.workers for c in w.scoring_children()])
        with suppress(psutil.NoSuchProcess):
            self.chance.choice(children).kill()

    def kill_a_worker(self):
        self._restart([self.chance.choice(self.workers)], "has . slots")

    def kill_every_worker(self):
        self._restart(self.workers, "has . slots")

    def stop_a_worker_gently(self):
        worker = self.chance.choice(self.workers)
        assert worker.stop() == 0
        self._restart([worker], "has . slots")

    def freeze_a_worker(self):
        self._freeze([self.chance.choice(self.workers)])

    def freeze_every_worker(self):
        self._freeze(self.workers)

    def kill_redis(self):
        self._restart([self.redis], "Ready")

    def freeze_redis(self):
        self._freeze([self.redis])

    def empty_redis(self):
        self.redis.client.flushall()

    def cut_every_connection(self):
        self.redis.client.client_kill_filter(_type="normal")

    def repeat_reports(self):
        with self.redis.client.monitor() as monitor:
            commands = (command["command"] for command in monitor.listen())
            reports = [next(c for c in commands if c.startswith("XADD")) for _ in range(8)]
        for report in reports:
            self.redis.client.xadd(REPORTS_KEY, {"report": report[report.index("{") :]})

    def kill_the_coordinator(self):
        self._restart([self._leader()], "Connected to the broker|Standing by")

    def freeze_the_coordinator(self):
        self._freeze([self._leader()])

    def kill_a_study(self):
        with suppress(psutil.NoSuchProcess):
            self.chance.choice(wait_until(lambda: self._leader().studies())).kill()

    def kill_the_database(self):
        self._restart([self.database], "ready to accept")

    def freeze_the_database(self):
        self._freeze([self.database])

    def kill_the_api(self):
        self._restart([self.api], "serving at")

    def _leader(self):
        def leads(coordinator):
            said = re.findall("Connected to the broker|Standing by", coordinator.log)
            return said[-1:] == ["Connected to the broker"]

        return wait_until(lambda: [each for each in self.coordinators if leads(each)])[0]

    def _restart(self, processes, ready):
        for process in processes:
            process.kill()
        self._stay_down()
        for process in processes:
            process.start()
        for process in processes:
            process.wait_for_log(ready)

    def _freeze(self, processes):
        for process in processes:
            process.freeze()
        self._stay_down()
        for process in processes:
            process.thaw()

    def _stay_down(self):
        """From a blink to longer than the coordinator waits for a silent worker."""
        time.sleep(self.chance.choice([0, 0.3, 1, 3.5, 7]))


FAULT_KINDS = [name for name in vars(Cluster) if not name.startswith("_")]


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_every_job_ends_with_its_undisturbed_result(stack, table_path, store):
    kinds = [kind for kind in FAULT_KINDS if store == "postgres" or "database" not in kind]
    chance, plan = random.Random(SEED), random.Random(SEED).sample(kinds * FAULTS, FAULTS)
    plan[: len(kinds)] = kinds[:FAULTS]  # each kind at least once
    expected = [stack.in_process(table_path, **braked(seed)) for seed in range(JOB_SEEDS)]
    cluster, jobs, recoveries = Cluster(stack, chance, store == "postgres"), [], defaultdict(list)
    api = cluster.api

    def scored():
        """Keep jobs coming, and return how many candidates they have had scored."""
        state = api.client.request("GET", "/v1/cluster").json()
        if state["jobs"]["queued"] + state["jobs"]["running"] < JOBS_AT_ONCE:
            jobs.append(api.client.submit(table_path, **braked(len(jobs) % JOB_SEEDS)))
        assert not state["jobs"]["failed"], api.client.jobs()
        return state["totals"]["candidates"]

    stack.brake.touch()
    wait_until(scored)
    for number, kind in enumerate(plan):
        getattr(cluster, kind)()
        back_at = time.monotonic()
        # More than the answers that may have been on their way all along.
        enough = scored() + 100
        wait_until(
            lambda enough=enough: scored() > enough, MOVES_AGAIN_SECONDS, f"{number}: {kind}"
        )
        recoveries[kind].append(time.monotonic() - back_at)
    stack.brake.unlink()

    results = [job.result(120) for job in jobs]
    for number, result in enumerate(results):
        assert comparable(result) == comparable(expected[number % JOB_SEEDS])
    needed = sum(expected[number % JOB_SEEDS]["cost"]["candidates"] for number in range(len(jobs)))
    assert api.metric("consift_candidates_total") == needed
    wait_until(lambda: [w["slots"] for w in api.cluster()["workers"]] in ([1, 2], [2, 1]), 15)
    print(f"\n{len(jobs)} jobs; {api.cluster()['totals']}")
    for kind, seconds in sorted(recoveries.items()):
        print(f"{kind}: {len(seconds)} times, moving again within {max(seconds):.1f} s")
