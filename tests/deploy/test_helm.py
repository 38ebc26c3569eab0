"""The chart, rendered by helm and held to Kubernetes' schemas and to the server's own settings."""

import json
from functools import cache

import kubernetes_validate
import pytest
import yaml
from deploy.tools import DEPLOY, run

from unvisor.auth import check_console_exposure, check_exposure
from unvisor.replicas import settings_of_replicas
from unvisor.settings import Settings, split_address

CHART = DEPLOY / "helm/unvisor"
DEFAULTS = ""
EVERYTHING = (
    "gpus=1,tls.mutual=true,monitoring.enabled=true,monitoring.labels.release=watch,redis.storageClassName=fast,"
    "modelVolume.persistentVolumeClaim.claimName=model-7,settings.max_enrolments_per_tenant=1000000,"
    "console.enabled=true,console.url=https://faces.example.com,replicasPerPod=3"
)
BARE = "redis.enabled=false,autoscaling.enabled=false,replicas=3"


@cache
def render(values):
    return list(yaml.safe_load_all(run("helm", "template", "meet", CHART, "--set", values)))


def find(values, kind, name="meet-unvisor"):
    (found,) = (item for item in render(values) if (item["kind"], item["metadata"]["name"]) == (kind, name))
    return found


def pod(values):
    return find(values, "Deployment")["spec"]["template"]


def settings(values):
    given = {item["name"]: item.get("value", "secret") for item in pod(values)["spec"]["containers"][0]["env"]}
    prefix = "UNVISOR_"
    return Settings(**{name.removeprefix(prefix).lower(): given[name] for name in given if name.startswith(prefix)})


def test_the_chart_passes_lint_and_refuses_a_mistyped_value():
    run("helm", "lint", "--strict", CHART)
    with pytest.raises(AssertionError, match="gpu"):
        render("gpu=1")


@pytest.mark.parametrize(("values", "version"), [(DEFAULTS, "1.30"), (EVERYTHING, "1.35"), (BARE, "1.35")])
def test_resources_match_the_schemas(values, version):
    for resource in render(values):
        if not resource["apiVersion"].startswith("monitoring.coreos.com"):  # the operator's, not Kubernetes'
            kubernetes_validate.validate(resource, version, strict=True)


@pytest.mark.parametrize("values", [DEFAULTS, EVERYTHING, BARE])
def test_the_server_takes_its_settings_and_finds_its_files(values):
    given, spec = settings(values), pod(values)["spec"]
    check_exposure("0.0.0.0:50051", given)
    assert given.redis_url and not given.behind_proxy
    assert spec["terminationGracePeriodSeconds"] > given.drain_seconds
    mounts = {mount["mountPath"]: mount["name"] for mount in spec["containers"][0]["volumeMounts"]}
    assert set(mounts.values()) == {volume["name"] for volume in spec["volumes"]}
    for file in (given.encryption_keys_file, given.keys_file, given.tls_cert, given.tls_key):
        assert str(file.parent) in mounts


def test_gpus_are_requested_and_cuda_is_required():
    (container,) = pod(EVERYTHING)["spec"]["containers"]
    assert container["resources"]["limits"]["nvidia.com/gpu"] == "1"
    assert container["image"].endswith("-cuda")
    assert (settings(EVERYTHING).device, settings(DEFAULTS).device) == ("cuda", "cpu")


def test_the_console_is_off_until_it_is_given_an_address():
    assert not settings(DEFAULTS).console_listen and "console" not in json.dumps(pod(DEFAULTS))
    with pytest.raises(AssertionError, match=r"console\.url must say"):
        render("console.enabled=true")
    given, (port,) = settings(EVERYTHING), find(EVERYTHING, "Service", "meet-unvisor-console")["spec"]["ports"]
    check_console_exposure(given.console_listen, given)
    ports = {each["name"]: each["containerPort"] for each in pod(EVERYTHING)["spec"]["containers"][0]["ports"]}
    assert given.console_listen == f"0.0.0.0:{ports[port['targetPort']]}"
    assert given.console_url == "https://faces.example.com/"


def test_every_replica_of_a_pod_is_served_and_scraped():
    given = settings(EVERYTHING).model_copy(update={"console_listen": None})
    replicas = settings_of_replicas(given)
    ports = {each["name"]: each["containerPort"] for each in pod(EVERYTHING)["spec"]["containers"][0]["ports"]}
    served = {port["name"]: ports[port["targetPort"]] for port in find(EVERYTHING, "Service")["spec"]["ports"]}
    scraped = [served.pop(each["port"]) for each in find(EVERYTHING, "ServiceMonitor")["spec"]["endpoints"]]
    assert scraped == [split_address(each.metrics_listen)[1] for each in replicas]
    assert list(served.values()) == [split_address(each.listen)[1] for each in replicas] == [50051, 50052, 50053]


def test_selectors_find_the_servers_and_not_redis():
    servers = pod(EVERYTHING)["metadata"]["labels"]
    redis = find(EVERYTHING, "StatefulSet", "meet-unvisor-redis")["spec"]["template"]["metadata"]["labels"]
    service = find(EVERYTHING, "Service")
    for selector in (
        service["spec"]["selector"],
        find(EVERYTHING, "PodDisruptionBudget")["spec"]["selector"]["matchLabels"],
    ):
        assert selector.items() <= servers.items() and not selector.items() <= redis.items()

    monitor = find(EVERYTHING, "ServiceMonitor")["spec"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert service["metadata"]["labels"][monitor["jobLabel"]] == "unvisor"
    assert monitor["endpoints"][0]["port"] in [port["name"] for port in service["spec"]["ports"]]


def test_the_chart_carries_the_tested_rules_dashboard_and_redis_settings():
    assert find(EVERYTHING, "PrometheusRule")["spec"] == yaml.safe_load((DEPLOY / "prometheus/rules.yml").read_text())
    dashboard = find(EVERYTHING, "ConfigMap", "meet-unvisor-dashboard")["data"]["unvisor.json"]
    assert json.loads(dashboard) == json.loads((DEPLOY / "grafana/dashboard.json").read_text())
    assert "\nappendfsync always\n" in find(EVERYTHING, "ConfigMap", "meet-unvisor-redis")["data"]["redis.conf"]
