"""The pod's memory holds the largest requests that the limits allow. `-s` shows the figures."""

import io
import os

import orjson
import polars as pl
import pytest
import yaml

from pavecast.http.settings import MEGABYTE, Settings
from tests.commands import ROOT
from tests.serving import running

LIMITS = Settings(
    **{
        name.removeprefix("PAVECAST_").lower(): value
        for name, value in os.environ.items()
        if name.startswith("PAVECAST_MAX_")
    }
)
DEPLOYMENT = yaml.safe_load((ROOT / "k8s/base/deployment.yaml").read_text())
(CONTAINER,) = DEPLOYMENT["spec"]["template"]["spec"]["containers"]

GOOD = {"surface": "ac", "age_years": 5.5, "cumulative_esal": 1_200_000}
BAD = {"surface": "zz", "age_years": "old", "cumulative_esal": True}
SURVEYED = GOOD | {"iri_m_km": 2.5}
LANE = {"iri_m_km": 2.1, "rut_mm": 5.2, "crack_index": 7, "texture_mm": 0.7, "psi": 3.5, "pcr": 80}
NAMED = {"id": "x" * 40}
FORECAST = "ltpp/forecast?threshold=3&bands=2,3&years="


def rows(section, count=LIMITS.max_rows):
    return "application/json", orjson.dumps({"sections": [section] * count})


def columns(section, count=LIMITS.max_rows):
    sections = {name: [value] * count for name, value in section.items()}
    return "application/json", orjson.dumps({"sections": sections})


def csv(section, count=LIMITS.max_rows):
    return "text/csv", pl.DataFrame([section])[[0] * count].write_csv().encode()


def parquet(section):
    file = io.BytesIO()
    pl.DataFrame([section])[[0] * LIMITS.max_rows].write_parquet(file)
    return "application/vnd.apache.parquet", file.getvalue()


# One server answers them in this order, so each meets what the earlier ones left behind.
REQUESTS = {
    "JSON rows": ("ltpp/iri", lambda: rows(GOOD)),
    "JSON rows, all bad": ("ltpp/iri?on_error=row", lambda: rows(BAD)),
    "JSON columns": ("ltpp/iri", lambda: columns(GOOD | NAMED)),
    "JSON columns, all bad": ("ltpp/iri?on_error=row", lambda: columns(BAD | NAMED)),
    "CSV": ("ltpp/iri", lambda: csv(GOOD | NAMED)),
    "Parquet with long text": ("ltpp/iri", lambda: parquet(GOOD | {"remark": "x" * 180})),
    "six indices of two lanes": (
        "demo-highway40/lanes?layout=rows",
        lambda: columns(LANE, LIMITS.max_rows // 2),
    ),
    "50 years as CSV": (f"{FORECAST}50", lambda: csv(SURVEYED, LIMITS.max_section_years // 50)),
    "50 years as JSON": (f"{FORECAST}50", lambda: rows(SURVEYED, LIMITS.max_section_years // 50)),
    "10 years as JSON rows, echoed": (
        f"{FORECAST}10&layout=rows&echo=true",
        lambda: columns(SURVEYED | NAMED, LIMITS.max_section_years // 10),
    ),
}


@pytest.fixture(scope="module")
def worker():
    if not os.environ.get("CI"):
        pytest.skip("takes minutes and gigabytes; set CI=true to run it")
    threads = {each["name"]: each["value"] for each in CONTAINER["env"] if each["name"].endswith("_THREADS")}
    with running(env=threads) as service:
        print(f"\nIdle: {service.resident_mb():.0f} MB")
        service.client.post(
            "/v1/models/ltpp/iri", content=csv(GOOD, 1)[1], headers={"content-type": "text/csv"}
        )
        yield service


@pytest.mark.parametrize("name", REQUESTS)
def test_the_pod_holds_a_largest_request_beside_small_uploads(worker, name):
    path, make_body = REQUESTS[name]
    media_type, body = make_body()

    def send():
        headers = {"content-type": media_type, "accept": media_type}
        with worker.client.stream("POST", f"/v1/models/{path}", content=body, headers=headers) as answer:
            assert answer.status_code == 200, answer.read()
            return sum(map(len, answer.iter_raw()))

    answer_bytes, peak_mb = worker.with_peak_mb(send)
    sizes = f"{len(body) / MEGABYTE:.0f} MB in, {answer_bytes / MEGABYTE:.0f} MB out"
    print(f"\n{name}: {sizes}, peak {peak_mb:.0f} MB")
    limit_mb = int(CONTAINER["resources"]["limits"]["memory"].removesuffix("Gi")) * 2**30 / MEGABYTE
    assert peak_mb < limit_mb
