"""The manifests against Kubernetes's schemas, and against each other."""

import kubernetes_validate
import pytest
from kubernetes_validate.utils import latest_version

from tests.deploy.definitions import DEPLOY, pods, resources

RESOURCES = resources() | resources("restore.yaml")


@pytest.mark.parametrize("key", RESOURCES, ids="/".join)
def test_it_fits_the_schema(key):
    assert kubernetes_validate.validate(RESOURCES[key], latest_version(), strict=True)


def test_no_manifest_is_left_out_and_none_holds_a_secret():
    files = {path.name for path in (DEPLOY / "kubernetes").iterdir()} - {"kustomization.yaml"}
    assert resources(*files) == RESOURCES
    assert "Secret" not in {kind for kind, _ in RESOURCES}


def test_pods_are_confined():
    for pod in [*pods().values(), RESOURCES["Pod", "restore"]]:
        spec = pod["spec"]
        assert spec["securityContext"]["runAsNonRoot"]
        assert spec["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
        assert spec["automountServiceAccountToken"] is spec["enableServiceLinks"] is False
        for container in spec["containers"]:
            assert container["securityContext"] == {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            }


def selected(labels):
    return [pod for pod in pods().values() if labels.items() <= pod["metadata"]["labels"].items()]


def named(pod, key):
    return {item["name"]: item for c in pod["spec"]["containers"] for item in c.get(key, [])}


@pytest.mark.parametrize("name", ["api", "redis"])
def test_a_service_leads_to_its_pods_port(name):
    service = RESOURCES["Service", name]["spec"]
    (pod,), (port,) = selected(service["selector"]), service["ports"]
    assert named(pod, "ports")[port["targetPort"]]["containerPort"] == port["port"]
    assert "type" not in service


def test_redis_admits_just_the_pods_that_use_it():
    policy = RESOURCES["NetworkPolicy", "redis"]["spec"]
    assert selected(policy["podSelector"]["matchLabels"]) == [pods()["redis"]]
    peers = [peer["podSelector"]["matchLabels"] for peer in policy["ingress"][0]["from"]]
    users = [pod for pod in pods().values() if "CONSIFT_BROKER" in named(pod, "env")]
    assert [pod for labels in peers for pod in selected(labels)] == users


def test_the_store_is_on_one_host():
    server = RESOURCES["Deployment", "server"]["spec"]
    assert (server["replicas"], server["strategy"]) == (1, {"type": "Recreate"})
    assert [c["name"] for c in server["template"]["spec"]["containers"]] == ["api", "coordinator"]
    assert RESOURCES["PersistentVolumeClaim", "store"]["spec"]["accessModes"] == ["ReadWriteOnce"]


def test_the_autoscaler_has_what_it_needs():
    scaler = RESOURCES["HorizontalPodAutoscaler", "worker"]["spec"]
    target = RESOURCES[scaler["scaleTargetRef"]["kind"], scaler["scaleTargetRef"]["name"]]["spec"]
    (container,) = target["template"]["spec"]["containers"]
    assert container["args"] == ["worker"]
    assert "replicas" not in target
    assert scaler["metrics"][0]["resource"]["name"] in container["resources"]["requests"]
