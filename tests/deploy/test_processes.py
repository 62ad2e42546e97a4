"""Each container's command and health check, run from the files that define them."""

import math
import os
import re
import subprocess

import pytest
import redis
import requests

from tests.deploy.definitions import (
    SECRETS,
    Container,
    compose_config,
    compose_containers,
    kubernetes_containers,
)
from tests.deploy.manual import command_with, in_container
from tests.deploy.monitoring import ALERTS, TARGETS, Prometheus
from tests.integration.jobs import QUICK, planted_table
from tests.integration.stack import comparable, wait_until


def run_job(host):
    return comparable(host.client.submit(planted_table(), **QUICK).result(timeout=120))


def test_compose_runs_a_job_and_prometheus_follows_it(compose_host, expected):
    host = compose_host
    prometheus = Prometheus(host)
    broker, coordinator, *workers, api = host.up("redis", "coordinator", "worker", "worker", "api")
    prometheus.instance.wait_until_healthy()
    wait_until(lambda: prometheus.values("consift_slots") == [2], what="a scrape")

    assert run_job(host) == expected
    scored = host.cluster()["totals"]["candidates"]
    assert scored > 0
    wait_until(lambda: prometheus.values('consift_jobs{status="succeeded"}') == [1])
    assert prometheus.values("consift_candidates_total") == [scored]
    check_dashboard(prometheus)
    check_alert_rules(prometheus)
    check_secrets_are_needed_and_hidden(host)

    wait_until(lambda: not prometheus.alerts(), what="no alert")
    for stopped, alert in [
        (workers, "ConsiftNoWorkers"),
        ([broker], "ConsiftBrokerDown"),
        ([coordinator], "ConsiftCoordinatorDown"),
    ]:
        assert [instance.process.stop() for instance in stopped] == [0] * len(stopped)
        wait_until(lambda alert=alert: prometheus.alerts() == {alert}, what=alert)
    assert not api.healthy()
    assert api.process.stop() == 0
    wait_until(lambda: prometheus.alerts() == {"ConsiftApiDown"}, what="ConsiftApiDown")

    assert prometheus.instance.process.stop() == 0
    for instance in (coordinator, *workers):
        long_ago = (instance.paths["/tmp"] / "alive").stat().st_mtime - 120
        os.utime(instance.paths["/tmp"] / "alive", (long_ago, long_ago))
    assert not any(part.healthy() for part in (broker, coordinator, *workers, prometheus.instance))
    assert not any(secret in host.logs() for secret in SECRETS.values())


def check_dashboard(prometheus):
    for target in TARGETS:
        series = prometheus.query(target["expr"])
        assert series, target
        for labels, value in series:
            assert math.isfinite(value), target
            assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= labels.keys(), target


def check_alert_rules(prometheus):
    def evaluated():
        rules = prometheus.get("rules")["groups"][0]["rules"]
        return {rule["name"] for rule in rules if rule["health"] == "ok"}

    wait_until(lambda: evaluated() == ALERTS.keys(), what="each rule to be evaluated")
    for name, expression in ALERTS.items():
        # With `bool`, a comparison keeps its series: an empty answer means a wrong name or label.
        assert prometheus.query(re.sub(r"(==|>|<)", r"\1 bool", expression)), name


def check_secrets_are_needed_and_hidden(host):
    metrics = f"{host.url(8000)}/metrics"
    assert requests.get(metrics, timeout=60).status_code == 401
    assert answer_as(host, "api:8000") == 200
    assert answer_as(host, "other.example") == 403
    with pytest.raises(redis.AuthenticationError):
        redis.Redis("127.0.0.1", host.ports[6379], retry=None).ping()
    lines = [" ".join(member.cmdline()) for p in host.processes for member in p.family()]
    assert not any(secret in line for line in lines for secret in SECRETS.values())


def answer_as(host, name):
    headers = {"Host": name, "Authorization": f"Bearer {SECRETS['CONSIFT_TOKEN']}"}
    return requests.get(f"{host.url(8000)}/metrics", headers=headers, timeout=60).status_code


def test_kubernetes_runs_a_job_on_its_standby_and_its_api_outlives_the_broker(host_for, expected):
    host = host_for(kubernetes_containers())
    host.postgres_as_defined()
    broker, *coordinators, _, api = host.up("redis", "coordinator", "coordinator", "worker", "api")
    host.wait_for_slots(2)
    (leader,) = [each for each in coordinators if "coordinator leads" in each.process.log]
    assert leader.process.stop() == 0
    assert run_job(host) == expected
    assert answer_as(host, "api.consift.svc:8000") == 200

    broker.process.kill()
    wait_until(lambda: not host.cluster()["broker_up"])
    assert not broker.healthy()
    assert api.healthy()


def test_compose_runs_a_job_on_postgres(host_for, tmp_path, expected):
    (checkout := tmp_path / "checkout").mkdir()
    host = host_for(compose_containers(compose_config(checkout, SECRETS, "deploy/postgres.yml")))
    host.postgres_as_defined()
    *_, api = host.up("redis", "coordinator", "worker", "api")

    assert run_job(host) == expected
    assert api.execute(*in_container("consift backup")).stdout.startswith(b"SQLite format 3")
    assert not list(host.volume("store").iterdir())


def test_a_worker_of_another_machine_joins_over_tls(host_for, tmp_path, expected):
    checkout = tmp_path / "checkout"
    checkout.mkdir()
    make_certificate = command_with("openssl req").replace("192.0.2.10", "127.0.0.1")
    subprocess.run(["sh", "-ec", make_certificate], cwd=checkout, check=True)
    variables = SECRETS | {"REDIS_ADDRESS": "127.0.0.1:6380"}
    config = compose_config(checkout, variables, "deploy/remote-workers.yml")
    host = host_for(compose_containers(config))
    url = f"rediss://:{SECRETS['REDIS_PASSWORD']}@127.0.0.1:6380/0"
    trusting, wary = (host.create("worker", CONSIFT_BROKER=url) for _ in range(2))
    trusting.env["SSL_CERT_FILE"] = str(checkout / ".tls/redis.crt")
    trusting.start(), wary.start()
    host.up("redis", "coordinator", "api")

    assert run_job(host) == expected
    wary.process.wait_for_log("certificate verify failed")
    assert trusting.healthy()
    assert not wary.healthy()
    assert host.cluster()["slots"] == 1


@pytest.mark.parametrize("password", ["", "c2VjcmV0/+==", "two words"])
@pytest.mark.parametrize("source", ["compose", "kubernetes"])
def test_redis_refuses_a_password_that_no_url_can_hold(source, password, host_for, compose):
    host = host_for(compose_containers(compose) if source == "compose" else kubernetes_containers())
    process = host.create("redis", REDISCLI_AUTH=password).start().process
    assert process.popen.wait(60) == 2
    assert "REDIS_PASSWORD" in process.log


def test_the_image_alone_will_not_serve_without_a_token(host_for, image):
    volumes = {path: path.replace("/", "-") for path in image.owners}
    alone = host_for({"alone": Container(True, None, image.command, {}, volumes, [])}).create(
        "alone"
    )
    alone.env["CONSIFT_HOST"] = image.env["CONSIFT_HOST"]
    process = alone.start().process
    assert process.popen.wait(60) == 2
    assert "CONSIFT_TOKEN" in process.log
