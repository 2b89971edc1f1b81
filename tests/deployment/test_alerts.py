"""Each alert fires on the trouble that it names, and nothing fires on the healthy twin of that trouble."""

import pytest
import yaml

from tests.commands import ROOT, program
from tests.deployment.programs import output_of

RULES = ROOT / "k8s/monitoring/alerts.yaml"
ALERTS = [rule["alert"] for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]

ROUTE = 'route="/v1/models/{name}/iri"'
LOADED = 'pavecast_model_info{instance="a", model="m", version="1"}'
PREDICTED = 'model="m", job_name="iri", index="iri_m_km"'
HOUR, DAY = 60, 1440


def rising(a_minute, minutes=HOUR):
    return f"0+{a_minute}x{minutes}"


def requests(status, a_minute):
    return {
        f'pavecast_requests_total{{{ROUTE}, status="200"}}': rising(100),
        f'pavecast_requests_total{{{ROUTE}, status="{status}"}}': rising(a_minute),
        'pavecast_requests_total{route="/healthz", status="200"}': rising(1000),
    }


def one_error(values):
    return {f'pavecast_requests_total{{{ROUTE}, status="500"}}': values}


def latencies(within_10_s):
    counts = {"10.0": within_10_s, "30.0": 100, "+Inf": 100}
    name = "pavecast_request_duration_seconds_bucket"
    return {f'{name}{{{ROUTE}, le="{edge}"}}': rising(count) for edge, count in counts.items()}


def replica(up):
    return {LOADED: "1x20 stale", LOADED.replace('"a"', '"b"'): "1x60", 'up{instance="a"}': f"1x20 {up}x40"}


def versions(other):
    return {f'pavecast_model_info{{instance="b", model="m", version="{other}"}}': "1x60"}


def failing(a_minute):
    return {
        'pavecast_rows_total{model="m"}': rising(100),
        'pavecast_failed_rows_total{model="m"}': rising(a_minute),
    }


def flagged(flag, a_minute):
    return {
        f'pavecast_flagged_rows_total{{model="m", job_name="iri", flag="{flag}"}}': rising(a_minute),
        f"pavecast_predicted_value_count{{{PREDICTED}}}": rising(100),
    }


def smooth_then(a_minute):
    """For three days half of the predictions are under 2 m/km, and then this many of each ten."""
    return {
        LOADED: f"1x{4 * DAY}",
        f'pavecast_predicted_value_bucket{{{PREDICTED}, le="2.0"}}': (
            f"{rising(5, 3 * DAY - 1)} {5 * 3 * DAY}+{a_minute}x{DAY}"
        ),
        f'pavecast_predicted_value_bucket{{{PREDICTED}, le="+Inf"}}': rising(10, 4 * DAY),
        f"pavecast_predicted_value_count{{{PREDICTED}}}": rising(10, 4 * DAY),
    }


# For each alert: the minute to look at, series with the trouble, and series without.
CASES = {
    "PavecastDown": (HOUR, {LOADED: "1x20 stale"}, {'up{instance="other"}': "0x60"}),
    "PavecastReplicaDown": (HOUR, replica(up=0), replica(up=1)),
    "PavecastErrors": (HOUR, one_error("_x55 1x5"), one_error("_x10 1x50")),
    "PavecastOverloaded": (HOUR, requests(503, 2), requests(503, 1)),
    "PavecastSlow": (HOUR, latencies(within_10_s=90), latencies(within_10_s=97)),
    "PavecastRefusals": (HOUR, requests(422, 40), requests(422, 30)),
    "PavecastVersionsDiffer": (HOUR, versions("2"), versions("1")),
    "PavecastRowsFail": (HOUR, failing(6), failing(4)),
    "PavecastExtrapolating": (HOUR, flagged("extrapolated", 60), flagged("extrapolated", 40)),
    "PavecastSyntheticModelInUse": (HOUR, flagged("synthetic_model", 100), flagged("synthetic_model", 1)),
    "PavecastPredictionsDrift": (4 * DAY, smooth_then(1), smooth_then(4)),
}


def scenario(minute, series, firing):
    return {
        "interval": "1m",
        "input_series": [
            {"series": name, "values": values} for name, values in ({LOADED: "1x60"} | series).items()
        ],
        "promql_expr_test": [
            {
                "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                "eval_time": f"{minute}m",
                "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing],
            }
        ],
    }


def test_the_rules_are_valid():
    assert f"{len(ALERTS)} rules found" in output_of(program("promtool"), "check", "rules", RULES)


@pytest.mark.parametrize("alert", ALERTS)
def test_an_alert_fires_on_its_trouble_alone(alert, tmp_path):
    minute, troubled, healthy = CASES[alert]
    cases = {
        "rule_files": [str(RULES)],
        "evaluation_interval": f"{minute // 60}m",
        "tests": [scenario(minute, troubled, [alert]), scenario(minute, healthy, [])],
    }
    (tmp_path / "cases.yaml").write_text(yaml.safe_dump(cases))
    assert "SUCCESS" in output_of(program("promtool"), "test", "rules", tmp_path / "cases.yaml")


def test_the_operator_gets_the_same_rules():
    wrapped = yaml.safe_load(RULES.with_name("prometheus-rule.yaml").read_text())
    assert wrapped["spec"] == yaml.safe_load(RULES.read_text())
