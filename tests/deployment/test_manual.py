"""docs/deployment.md lists what the service has."""

import re

import yaml

from pavecast.http.settings import Settings
from tests.commands import ROOT

MANUAL = (ROOT / "docs/deployment.md").read_text()


def shown(default):
    if default is None:
        return ""
    return str(default).lower() if isinstance(default, bool) else str(default)


def test_each_setting_is_listed_once_with_its_variable_and_default():
    listed = re.findall(r"^\| `(--[\w-]+)` \| `(PAVECAST_\w+)` \| (.*?) ?\|", MANUAL, re.MULTILINE)
    assert sorted((flag, variable, default.replace(",", "")) for flag, variable, default in listed) == sorted(
        (f"--{name.replace('_', '-')}", f"PAVECAST_{name.upper()}", shown(field.default))
        for name, field in Settings.model_fields.items()
    )


def test_each_metric_is_listed(service):
    exposed = re.findall(r"^# TYPE (\w+)", service.client.get("/metrics").text, re.MULTILINE)
    assert sorted(re.findall(r"^\| `(pavecast_\w+)`", MANUAL, re.MULTILINE)) == sorted(exposed)


def test_each_alert_is_listed():
    groups = yaml.safe_load((ROOT / "k8s/monitoring/alerts.yaml").read_text())["groups"]
    alerts = [rule["alert"] for group in groups for rule in group["rules"]]
    assert re.findall(r"^\| `(Pavecast\w+)`", MANUAL, re.MULTILINE) == alerts
