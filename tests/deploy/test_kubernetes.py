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


@pytest.mark.parametrize("name", ["api", "postgres", "redis"])
def test_a_service_leads_to_its_pods_port(name):
    service = RESOURCES["Service", name]["spec"]
    (pod,), (port,) = selected(service["selector"]), service["ports"]
    assert named(pod, "ports")[port["targetPort"]]["containerPort"] == port["port"]
    assert "type" not in service


@pytest.mark.parametrize(
    ("name", "key"), [("redis", "CONSIFT_BROKER"), ("postgres", "CONSIFT_STORE")]
)
def test_a_server_admits_just_the_pods_that_use_it(name, key):
    policy = RESOURCES["NetworkPolicy", name]["spec"]
    assert selected(policy["podSelector"]["matchLabels"]) == [pods()[name]]
    peers = [peer["podSelector"]["matchLabels"] for peer in policy["ingress"][0]["from"]]
    users = [
        pod for pod in [*pods().values(), RESOURCES["Pod", "restore"]] if key in named(pod, "env")
    ]
    assert peers == [pod["metadata"]["labels"] for pod in users]


@pytest.mark.parametrize("name", ["api", "coordinator"])
def test_no_role_is_tied_to_one_host(name):
    deployment = RESOURCES["Deployment", name]["spec"]
    assert deployment["replicas"] > 1
    assert all("emptyDir" in volume for volume in deployment["template"]["spec"]["volumes"])


def test_the_autoscaler_has_what_it_needs():
    scaler = RESOURCES["HorizontalPodAutoscaler", "worker"]["spec"]
    target = RESOURCES[scaler["scaleTargetRef"]["kind"], scaler["scaleTargetRef"]["name"]]["spec"]
    (container,) = target["template"]["spec"]["containers"]
    assert container["args"] == ["worker"]
    assert "replicas" not in target
    assert scaler["metrics"][0]["resource"]["name"] in container["resources"]["requests"]
