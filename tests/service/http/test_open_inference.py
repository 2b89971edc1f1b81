"""The Open Inference Protocol, with the clients that platforms use."""

import json
import os
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pavecast.http.inference.tensors import InputTensor, binary_texts

triton = pytest.importorskip("tritonclient.http")
triton_errors = pytest.importorskip("tritonclient.utils")

COLUMNS = {
    "id": ["007", "é", "c"],
    "surface": ["ac", "chip_seal", "ac"],
    "age_years": [0.0, 7.5, 60.0],
    "annual_esal": [1e5, 2e4, 3e5],
}


@pytest.fixture
def client(service):
    with triton.InferenceServerClient(service.url.removeprefix("http://")) as opened:
        yield opened


def tensors(columns, **options):
    made = []
    for name, cells in columns.items():
        is_text = isinstance(cells[0], str)
        tensor = triton.InferInput(name, [len(cells)], "BYTES" if is_text else "FP64")
        made.append(tensor.set_data_from_numpy(np.array(cells, object if is_text else np.float64), **options))
    return made


def from_v1(service, path, columns, **options):
    return service.client.post(f"/v1/models/{path}", json={"sections": columns, **options}).json()[
        "predictions"
    ]


def texts(array):
    return [cell.decode() if isinstance(cell, bytes) else cell for cell in array]


def test_health_metadata_and_versions(service, client):
    version = service.client.get("/v1/models/ltpp").json()["version"]
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    assert client.is_model_ready("ltpp", version)
    assert not client.is_model_ready("ltpp", "1")
    assert not client.is_model_ready("nope")
    metadata = client.get_model_metadata("ltpp")
    assert metadata["versions"] == [version]
    assert {"name": "surface", "datatype": "BYTES", "shape": [-1]} in metadata["inputs"]
    assert client.infer("ltpp", tensors(COLUMNS), version, request_id="r1").get_response()["id"] == "r1"


@pytest.mark.parametrize("binary", [True, False])
def test_tensors_give_the_numbers_of_v1(service, client, binary):
    expected = from_v1(service, "ltpp/iri", COLUMNS)
    outputs = None if binary else [triton.InferRequestedOutput(name, binary_data=False) for name in expected]
    result = client.infer("ltpp", tensors(COLUMNS, binary_data=binary), outputs=outputs)
    for name in ("predicted_iri_m_km", "predicted_iri_m_km_low", "predicted_iri_m_km_high"):
        assert result.as_numpy(name).tolist() == expected[name]
    assert texts(result.as_numpy("id")) == COLUMNS["id"]
    assert texts(result.as_numpy("flags")) == [";".join(flags) for flags in expected["flags"]]


def test_a_parameter_picks_the_forecast_and_nan_is_a_missing_value(service, client):
    options = {"years": 4, "threshold": 2.2, "bands": "23cfr490"}
    expected = from_v1(service, "ltpp/forecast", COLUMNS | {"iri_m_km": [2.1, None, 1.0]}, **options)
    inputs = tensors(COLUMNS | {"iri_m_km": [2.1, np.nan, 1.0]})
    result = client.infer("ltpp", inputs, parameters={"job": "forecast"} | options)
    assert result.as_numpy("predicted_iri_m_km").tolist() == expected["predicted_iri_m_km"]
    assert [texts(row) for row in result.as_numpy("condition")] == expected["condition"]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(
    ("model", "job"), [("ltpp", "iri"), ("ltpp", "forecast"), ("mndot", "forecast"), ("nh148n", "lanes")]
)
def test_every_listed_output_can_be_asked_for(service, client, model, job, binary):
    metadata = client.get_model_metadata(model, query_params={"job": job})
    assert metadata["outputs"] == client.get_model_metadata(model)["jobs"][job]["outputs"]
    example = service.client.get(f"/v1/models/{model}").json()["jobs"][job]["example"]
    assert example.keys() <= {tensor["name"] for tensor in metadata["inputs"]}
    outputs = [triton.InferRequestedOutput(one["name"], binary_data=binary) for one in metadata["outputs"]]
    inputs = tensors({name: [value] for name, value in example.items()})
    result = client.infer(model, inputs, outputs=outputs, parameters={"job": job})
    for listed in metadata["outputs"]:
        assert result.get_output(listed["name"])["datatype"] == listed["datatype"]
        assert result.as_numpy(listed["name"]).ndim == len(listed["shape"])


@pytest.mark.parametrize("algorithm", ["gzip", "deflate"])
def test_a_request_may_be_compressed(service, client, algorithm):
    result = client.infer("ltpp", tensors(COLUMNS), request_compression_algorithm=algorithm)
    expected = from_v1(service, "ltpp/iri", COLUMNS)["predicted_iri_m_km"]
    assert result.as_numpy("predicted_iri_m_km").tolist() == expected


def test_lanes_give_a_row_for_each_predicted_lane(service, client):
    example = service.client.get("/v1/models/nh148n").json()["jobs"]["lanes"]["example"]
    columns = {name: [value] for name, value in example.items()} | {"id": ["a"]}
    result = client.infer("nh148n", tensors(columns))
    assert result.as_numpy("predicted_lane").tolist() == [1, 2, 3]
    assert texts(result.as_numpy("id")) == ["a"] * 3
    expected = from_v1(service, "nh148n/lanes", columns)
    assert result.as_numpy("predicted_rut_mm").tolist() == expected["predicted_rut_mm"]


@pytest.mark.parametrize(
    ("model", "change", "words"),
    [
        ("nope", {}, "No model is named"),
        ("ltpp", {"age_years": [1.0, -1.0, 1.0]}, "row 1, age_years: must be a number from 0 to 100"),
        ("ltpp", {"age_years": [1.0]}, "the same n"),
        ("ltpp", {"surface": [1.0, 2.0, 3.0]}, "BYTES"),
        ("ltpp", {"agee": [1.0, 2.0, 3.0]}, "did you mean age_years"),
    ],
)
def test_errors_come_in_the_protocols_form(client, model, change, words):
    with pytest.raises(triton_errors.InferenceServerException, match=words):
        client.infer(model, tensors(COLUMNS | change))


def test_a_bad_row_can_be_answered_with_its_error(client):
    inputs = tensors(COLUMNS | {"surface": ["ac", "", "ac"]})
    result = client.infer("ltpp", inputs, parameters={"on_error": "row"})
    assert np.isnan(result.as_numpy("predicted_iri_m_km")).tolist() == [False, True, False]
    assert [error.partition(";")[0] for error in texts(result.as_numpy("error"))] == [
        "",
        "surface: is missing",
        "",
    ]


@pytest.mark.parametrize(
    ("name", "datatype", "content"),
    [
        ("age_years", "FP64", b"1234567"),
        ("surface", "BYTES", b"\xff\0\0\0ac"),
        ("surface", "BYTES", b"\1\0\0\0\xff"),
    ],
)
def test_binary_data_that_does_not_fit_its_shape_is_refused(service, name, datatype, content):
    tensor = {
        "name": name,
        "shape": [1],
        "datatype": datatype,
        "parameters": {"binary_data_size": len(content)},
    }
    head = json.dumps({"inputs": [tensor]}).encode()
    headers = {"inference-header-content-length": str(len(head))}
    reply = service.client.post("/v2/models/ltpp/infer", content=head + content, headers=headers)
    assert reply.status_code == 422
    assert reply.json()["error"].startswith(name)


@given(st.lists(st.sampled_from(["ac", "c", "", "\1\0\0\0c", "é"]) | st.text("a\0\1\2", max_size=6)))
def test_binary_text_is_read_as_it_was_written(cells):
    content = b"".join(len(cell.encode()).to_bytes(4, "little") + cell.encode() for cell in cells)
    tensor = InputTensor(name="surface", shape=[len(cells)], datatype="BYTES")
    assert binary_texts(tensor, content).tolist() == [cell or None for cell in cells]


def test_a_large_binary_request_gives_the_numbers_of_a_small_one(client):
    columns = {name: cells for name, cells in COLUMNS.items() if name != "id"}
    small = client.infer("ltpp", tensors(columns))
    large = client.infer("ltpp", tensors({name: cells * 100_000 for name, cells in columns.items()}))
    expected = np.tile(small.as_numpy("predicted_iri_m_km"), 100_000)
    np.testing.assert_allclose(large.as_numpy("predicted_iri_m_km"), expected, 1e-12)
    assert texts(large.as_numpy("flags")) == texts(small.as_numpy("flags")) * 100_000


KSERVE_CLIENT = """
import asyncio, json, sys
import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig

async def main(url, columns):
    client = InferenceRESTClient(RESTConfig(protocol="v2"))
    assert await client.is_server_live(url) and await client.is_server_ready(url)
    assert await client.is_model_ready(url, "ltpp")
    answers = []
    for binary in (False, True):
        inputs = []
        for name, cells in columns.items():
            is_text = isinstance(cells[0], str)
            inputs.append(InferInput(name, [len(cells)], "BYTES" if is_text else "FP64"))
            inputs[-1].set_data_from_numpy(np.array(cells, object if is_text else float), binary_data=binary)
        response = await client.infer(url, InferRequest("ltpp", inputs), model_name="ltpp")
        answers.append(response.get_output_by_name("predicted_iri_m_km").as_numpy().tolist())
    print(json.dumps(answers))

asyncio.run(main(sys.argv[1], json.loads(sys.argv[2])))
"""


def test_kserves_client_gets_the_numbers_of_v1(service):
    python = os.environ.get("PAVECAST_KSERVE_PYTHON") or pytest.skip(
        "set PAVECAST_KSERVE_PYTHON to a Python with kserve"
    )
    done = subprocess.run(
        [python, "-c", KSERVE_CLIENT, service.url, json.dumps(COLUMNS)], capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    expected = from_v1(service, "ltpp/iri", COLUMNS)["predicted_iri_m_km"]
    assert json.loads(done.stdout.splitlines()[-1]) == [expected, expected]
