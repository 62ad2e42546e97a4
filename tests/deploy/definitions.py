"""Reads the containers out of the Compose and Kubernetes files, in one form."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.deploy.image import HOST_ENV
from tests.integration.stack import ROOT, Postgres

DEPLOY = ROOT / "deploy"
WORKLOADS = {"Deployment", "StatefulSet"}
SECRETS = {
    "CONSIFT_TOKEN": "token-of-the-tests",
    "REDIS_PASSWORD": "password_of_redis",
    "POSTGRES_PASSWORD": Postgres.PASSWORD,
    "GRAFANA_PASSWORD": "password-of-grafana",
    "GRAFANA_SECRET_KEY": "key-of-grafana",
}


class Container(NamedTuple):
    ours: bool
    """Whether it runs Consift's image."""
    entrypoint: list[str] | None
    arguments: list[str]
    env: dict[str, str]
    mounts: dict[str, str | Path | None]
    """For each path inside: a volume's name, files of the host, or None for a private folder."""
    checks: list[list[str] | str]
    """Commands and URLs."""


def run_compose_config(folder, variables, *overlays):
    """Work on a copy, so that the developer's own .env plays no part."""
    shutil.copy(ROOT / "docker-compose.yml", folder)
    shutil.copytree(DEPLOY, folder / "deploy", dirs_exist_ok=True)
    if variables is not None:
        (folder / ".env").write_text("".join(f"{k}={v}\n" for k, v in variables.items()))
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    files = [f"--file={name}" for name in ("docker-compose.yml", *overlays)]
    env = HOST_ENV | {"HOME": str(Path.home())}
    command = [*compose, *files, "config"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def compose_config(folder, variables, *overlays):
    done = run_compose_config(folder, variables, *overlays)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout.replace("$$", "$"))


def published(service):
    """Compose 1 prints ports and volumes in the short syntax, and later versions in the long."""
    return [
        port.removesuffix("/tcp")
        if isinstance(port, str)
        else f"{port.get('host_ip', '0.0.0.0')}:{port['published']}:{port['target']}"
        for port in service.get("ports", [])
    ]


def compose_containers(config):
    return {name: _from_service(service, config) for name, service in config["services"].items()}


def _from_service(service, config):
    mounts = {entry.partition(":")[0]: None for entry in service["tmpfs"]}
    for volume in service.get("volumes", []):
        short = isinstance(volume, str)
        source, target = volume.split(":")[:2] if short else (volume["source"], volume["target"])
        mounts[target] = Path(source) if source.startswith("/") else source
    for name in (secret["source"] for secret in service.get("secrets", [])):
        mounts[f"/run/secrets/{name}"] = Path(config["secrets"][name]["file"])
    kind, *check = service["healthcheck"]["test"]
    return Container(
        ours="build" in service,
        entrypoint=service.get("entrypoint"),
        arguments=service.get("command") or [],
        env={name: value for name, value in service["environment"].items() if value is not None},
        mounts=mounts,
        checks=[["sh", "-c", *check] if kind == "CMD-SHELL" else check],
    )


def resources(*files):
    """By default, those that `kubectl apply --kustomize` would send."""
    folder = DEPLOY / "kubernetes"
    files = files or yaml.safe_load((folder / "kustomization.yaml").read_text())["resources"]
    found = [item for name in files for item in yaml.safe_load_all((folder / name).read_text())]
    return {(item["kind"], item["metadata"]["name"]): item for item in found}


def pods():
    specs = {name: item["spec"] for (kind, name), item in resources().items() if kind in WORKLOADS}
    return {name: spec["template"] for name, spec in specs.items()}


def kubernetes_containers():
    return {
        container["name"]: _from_pod(name, pod["spec"], container)
        for name, pod in pods().items()
        for container in pod["spec"]["containers"]
    }


def _from_pod(pod_name, pod, container):
    env = {}
    for variable in container["env"]:
        env[variable["name"]] = _value(variable, container, env)
    volumes = {
        volume["name"]: volume.get("persistentVolumeClaim", {}).get("claimName")
        or f"{pod_name}-{volume['name']}"
        for volume in pod.get("volumes", [])
    }
    ports = {port["name"]: port["containerPort"] for port in container.get("ports", [])}
    checks = [
        probe["exec"]["command"]
        if "exec" in probe
        else f"http://127.0.0.1:{ports[probe['httpGet']['port']]}{probe['httpGet']['path']}"
        for key, probe in container.items()
        if key.endswith("Probe")
    ]
    return Container(
        ours=container["image"] == "consift",
        entrypoint=container.get("command"),
        arguments=container.get("args", []),
        env=env,
        mounts={m["mountPath"]: volumes[m["name"]] for m in container.get("volumeMounts", [])},
        checks=checks,
    )


def _value(variable, container, earlier):
    match variable.get("valueFrom"):
        case {"secretKeyRef": {"name": "consift", "key": key}}:
            return SECRETS[key]
        case {"resourceFieldRef": {"resource": "requests.cpu"}}:
            return container["resources"]["requests"]["cpu"]
    return re.sub(r"\$\((\w+)\)", lambda name: earlier[name[1]], variable["value"])
