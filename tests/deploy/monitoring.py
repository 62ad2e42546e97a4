"""The queries of the dashboard and the alerts, and a running Prometheus to ask."""

import json

import requests
import yaml

from tests.deploy.definitions import DEPLOY

DASHBOARD = json.loads((DEPLOY / "grafana/dashboards/consift.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel["targets"]]
(_GROUP,) = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
ALERTS = {rule["alert"]: rule["expr"] for rule in _GROUP["rules"]}


class Prometheus:
    """Compose's container, made to scrape more often, and asked at Grafana's address for it."""

    def __init__(self, host):
        self.instance = host.create("prometheus")
        config = self.instance.paths["/etc/prometheus"] / "prometheus.yml"
        config.write_text(config.read_text().replace("15s", "500ms"))
        self.instance.start()
        sources = yaml.safe_load((DEPLOY / "grafana/datasource.yml").read_text())["datasources"]
        self._url = self.instance.localize(sources[0]["url"])

    def get(self, path, **params):
        answer = requests.get(f"{self._url}/api/v1/{path}", params=params, timeout=60)
        assert answer.ok, f"{params}: {answer.text}"
        return answer.json()["data"]

    def query(self, expression):
        """Return the labels and the value of each series."""
        series = self.get("query", query=expression.replace("$__rate_interval", "5m"))["result"]
        return [(one["metric"], float(one["value"][1])) for one in series]

    def values(self, expression):
        return [value for _, value in self.query(expression)]

    def alerts(self):
        """Those that are pending or firing."""
        names = {alert["labels"]["alertname"] for alert in self.get("alerts")["alerts"]}
        return names - {"ConsiftDiskLow"}  # That one depends on the machine.
