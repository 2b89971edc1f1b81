"""Renders the manifests as a user would, and holds them against the schemas and the service."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest
import yaml
from kubernetes_validate import validate

from pavecast.http.server.starting import _LONGEST_SHUTDOWN_S
from pavecast.http.settings import Settings
from tests.commands import ROOT, pavecast, program
from tests.deployment.programs import SECTIONS_CSV, output_of
from tests.serving import running

PARTS = ["monitoring", "own-models"]
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def rendered(folder):
    return list(yaml.safe_load_all(output_of(program("kubectl"), "kustomize", folder)))


@pytest.fixture(scope="module")
def manifests(tmp_path_factory):
    """What each way of applying the folder gives."""
    folder = shutil.copytree(ROOT / "k8s", tmp_path_factory.mktemp("k8s"), dirs_exist_ok=True)
    found = {"base": rendered(folder), "batch": rendered(folder / "batch")}
    shipped = (folder / "kustomization.yaml").read_text()
    for name, parts in ({part: [part] for part in PARTS} | {"all": PARTS}).items():
        text = shipped
        for part in parts:
            text = text.replace(f"# - {part}", f"- {part}")
        (folder / "kustomization.yaml").write_text(text)
        found[name] = rendered(folder)
    return found


def one(resources, kind):
    (found,) = (resource for resource in resources if resource["kind"] == kind)
    return found


def pod_of(resources):
    """The pod's labels, its spec and its only container."""
    (template,) = (each["spec"]["template"] for each in resources if each["kind"] in ("Deployment", "Job"))
    (container,) = template["spec"]["containers"]
    return template["metadata"]["labels"], template["spec"], container


def variables_of(container):
    return {variable["name"]: variable["value"] for variable in container["env"]}


@pytest.mark.parametrize("version", ["1.30", "1.37"])
@pytest.mark.parametrize("way", ["base", *PARTS, "all", "batch"])
def test_every_resource_fits_its_schema(manifests, way, version):
    # The Prometheus Operator's two kinds are not among Kubernetes' own schemas.
    own = [each for each in manifests[way] if each["apiVersion"] != "monitoring.coreos.com/v1"]
    assert {validate(resource, version, strict=True) for resource in own} == {version}


@pytest.mark.parametrize("way", ["all", "batch"])
def test_pods_are_restricted_and_run_this_version(manifests, way):
    _, pod, container = pod_of(manifests[way])
    assert container["image"] == f"pavecast:{VERSION}"
    assert pod["securityContext"]["runAsNonRoot"]
    assert pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
    assert container["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    assert pod["enableServiceLinks"] is pod["automountServiceAccountToken"] is False
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    assert mounts.keys() == {volume["name"] for volume in pod["volumes"]}
    assert mounts["tmp"] == "/tmp"


def test_selectors_find_the_service_and_not_the_batch_job(manifests):
    resources = manifests["all"]
    service, monitor = one(resources, "Service"), one(resources, "ServiceMonitor")["spec"]
    policies = [each["spec"] for each in resources if each["kind"] == "NetworkPolicy"]
    labels, pod, container = pod_of(resources)
    for selector in [
        service["spec"]["selector"],
        one(resources, "Deployment")["spec"]["selector"]["matchLabels"],
        one(resources, "PodDisruptionBudget")["spec"]["selector"]["matchLabels"],
        *(policy["podSelector"]["matchLabels"] for policy in policies),
        *(spread["labelSelector"]["matchLabels"] for spread in pod["topologySpreadConstraints"]),
    ]:
        assert selector.items() <= labels.items()
        assert not selector.items() <= pod_of(manifests["batch"])[0].items()
    (port,) = service["spec"]["ports"]
    assert container["ports"] == [{"name": port["targetPort"], "containerPort": Settings().port}]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["endpoints"][0]["port"] == port["name"]
    assert json.loads(one(resources, "ConfigMap")["data"]["dashboard.json"])["panels"]


def test_the_grace_period_outlasts_the_longest_shutdown(manifests):
    _, pod, container = pod_of(manifests["base"])
    wait_s = container["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert pod["terminationGracePeriodSeconds"] > wait_s + Settings().drain_s + _LONGEST_SHUTDOWN_S


def test_the_pods_settings_start_a_guarded_service_with_open_probes(manifests, tmp_path):
    _, _, container = pod_of(manifests["all"])
    mounts = {mount["name"]: tmp_path / mount["mountPath"][1:] for mount in container["volumeMounts"]}
    shutil.copytree(ROOT / "models/laos", mounts["models"] / "laos")
    mounts["keys"].mkdir(parents=True)
    (mounts["keys"] / "keys").write_text("sesame\n")
    variables = {
        name: f"{tmp_path}{value}" if Path(value).is_absolute() else value
        for name, value in variables_of(container).items()
    }
    with running("--no-shipped-models", env=variables) as service:
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert service.client.get(container[probe]["httpGet"]["path"]).status_code == 200
        assert service.client.get("/v1/models/laos").status_code == 401
        assert service.client.get("/v1/models/laos", headers={"X-API-Key": "sesame"}).status_code == 200


def test_the_batch_jobs_command_succeeds_although_a_row_is_bad(manifests, tmp_path):
    (tmp_path / "network.csv").write_text(SECTIONS_CSV + "a bad row\n")
    pavecast(*pod_of(manifests["batch"])[2]["args"], cwd=tmp_path)
    assert (tmp_path / "forecast.parquet").stat().st_size
