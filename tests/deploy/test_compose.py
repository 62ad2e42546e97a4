"""What Compose makes of docker-compose.yml."""

import re
import shutil
import subprocess

import pytest

from consift_services.cli.main import main
from tests.deploy.definitions import (
    DEPLOY,
    SECRETS,
    compose_config,
    compose_containers,
    published,
    run_compose_config,
)


@pytest.mark.parametrize("name", SECRETS)
def test_no_secret_has_a_default(name, tmp_path):
    done = run_compose_config(tmp_path, SECRETS | {name: ""}, "deploy/postgres.yml")
    assert done.returncode != 0
    assert "deploy/new-secrets" in done.stderr


def test_new_secrets_are_private_distinct_and_never_replaced(tmp_path):
    shutil.copytree(DEPLOY, tmp_path / "deploy")
    file, script = tmp_path / ".env", ["sh", tmp_path / "deploy/new-secrets"]
    file.write_text("REDIS_PASSWORD=mine\nCONSIFT_TOKEN=\nWORKERS=5")
    subprocess.run(script, check=True)
    first = file.read_text()
    subprocess.run(script, check=True)
    assert file.read_text() == first
    assert file.stat().st_mode & 0o077 == 0
    assert len(set(re.findall(r"=([0-9a-f]{48})\n", first))) == len(SECRETS) - 1

    services = compose_config(tmp_path, None)["services"]
    assert services["worker"]["environment"]["CONSIFT_BROKER"] == "redis://:mine@redis:6379/0"
    assert services["worker"]["deploy"]["replicas"] == 5


def test_only_the_api_and_grafana_are_published_and_only_on_loopback(compose):
    ports = {name: published(service) for name, service in compose["services"].items()}
    assert {name: found for name, found in ports.items() if found} == {
        "api": ["127.0.0.1:8000:8000"],
        "grafana": ["127.0.0.1:3000:3000"],
    }


def test_only_those_that_use_redis_can_reach_it(compose):
    networks = {
        name: set(s.get("networks", ["default"])) for name, s in compose["services"].items()
    }
    assert networks == {
        **{name: {"broker"} for name in ("redis", "coordinator", "worker")},
        **{name: {"default"} for name in ("api", "prometheus", "grafana")},
    }
    assert compose["networks"]["broker"]["internal"]


def test_remote_workers_get_the_tls_port_alone(tmp_path):
    variables = SECRETS | {"REDIS_ADDRESS": "127.0.0.1:7000"}
    config = compose_config(tmp_path, variables, "deploy/remote-workers.yml")
    assert published(config["services"]["redis"]) == ["127.0.0.1:7000:6380"]


def test_postgres_is_reached_by_the_api_and_two_coordinators_alone(tmp_path):
    config = compose_config(tmp_path, SECRETS, "deploy/postgres.yml")
    services = config["services"]
    users = {name for name, service in services.items() if "store" in service.get("networks", [])}
    assert users == {"postgres", "api", "coordinator"}
    assert config["networks"]["store"]["internal"]
    assert services["coordinator"]["deploy"]["replicas"] == 2


def test_every_service_is_confined_and_restarts(tmp_path):
    compose = compose_config(tmp_path, SECRETS, "deploy/postgres.yml")
    for service in compose["services"].values():
        assert service["read_only"]
        assert service["cap_drop"] == ["ALL"]
        assert service["restart"] == "unless-stopped"
    for name in ("redis", "postgres"):  # Only these images would start as root.
        assert compose["services"][name]["user"] == name


def test_settings_in_the_env_file_reach_the_roles_that_read_them(tmp_path):
    fixed = {"DATA_DIR", "HEALTH_FILE", "HOST", "PORT", "BROKER", "TOKEN", "STORE"}
    read = {
        role: {option.envvar for option in main.commands[role].params}
        for role in ("api", "coordinator", "worker")
    }
    free = set().union(*read.values()) - {f"CONSIFT_{name}" for name in fixed}
    containers = compose_containers(compose_config(tmp_path, SECRETS | dict.fromkeys(free, "7")))
    for role, names in read.items():
        assert containers[role].env.keys() <= names
    given = {name for role in read for name, v in containers[role].env.items() if v.endswith("7")}
    assert given == free


def test_the_images_user_is_not_root_and_owns_its_volumes(compose, image):
    assert re.fullmatch(r"[1-9]\d*:[1-9]\d*", image.user)
    ours = [container for container in compose_containers(compose).values() if container.ours]
    volumes = {path for container in ours for path, source in container.mounts.items() if source}
    assert image.owners == dict.fromkeys(volumes, image.user)
    assert volumes == {image.env["CONSIFT_DATA_DIR"], image.env["NUMBA_CACHE_DIR"]}
