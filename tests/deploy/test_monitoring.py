"""Prometheus's and Grafana's files. test_processes.py puts their queries to a real Prometheus."""

import subprocess
from itertools import product

import yaml

from tests.deploy.definitions import DEPLOY, compose_containers
from tests.deploy.monitoring import ALERTS, DASHBOARD
from tests.integration.stack import ROOT


def promtool(*arguments):
    command = ["promtool", *arguments]
    done = subprocess.run(command, cwd=DEPLOY / "prometheus", capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_promtool_accepts_the_config_and_the_rules():
    for check in (["config", "--syntax-only", "prometheus.yml"], ["rules", "alerts.yml"]):
        code, output = promtool("check", *check)
        assert code == 0, output


def test_each_alert_fires_when_it_should():
    code, output = promtool("test", "rules", "alerts.test.yml")
    assert code == 0, output
    tests = yaml.safe_load((DEPLOY / "prometheus/alerts.test.yml").read_text())["tests"]
    cases = [case for test in tests for case in test.get("alert_rule_test", [])]
    assert {case["alertname"] for case in cases if "exp_alerts" in case} == ALERTS.keys()


def test_the_manual_explains_each_alert():
    page = (ROOT / "docs/operations.md").read_text()
    assert [name for name in ALERTS if name not in page] == []


def test_grafana_is_given_the_dashboard_and_its_data_source(compose):
    grafana = compose_containers(compose)["grafana"]

    def provisioned(kind):
        file = grafana.mounts[f"/etc/grafana/provisioning/{kind}/consift.yml"]
        return yaml.safe_load(file.read_text())

    (source,) = provisioned("datasources")["datasources"]
    for panel in DASHBOARD["panels"]:
        assert panel["datasource"] == {"type": source["type"], "uid": source["uid"]}
    folder = provisioned("dashboards")["providers"][0]["options"]["path"]
    (file,) = grafana.mounts[folder].iterdir()
    assert grafana.env["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"] == f"{folder}/{file.name}"


def test_the_panels_tile_the_page():
    boxes = [[panel["gridPos"][key] for key in "xywh"] for panel in DASHBOARD["panels"]]
    cells = [c for x, y, w, h in boxes for c in product(range(x, x + w), range(y, y + h))]
    assert sorted(cells) == list(product(range(24), range(len(cells) // 24)))
