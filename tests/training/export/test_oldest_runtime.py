"""Every graph runs in a default session of the oldest ONNX Runtime that the manual promises."""

import os
import re
import subprocess

import pytest

from pavecast.bundles.catalog import SHIPPED
from pavecast_training.lanes.card import lanes_bundle
from tests.commands import ROOT
from tests.lane_surveys import paired, resurveyed, survey, trained_on

RUN_EACH = """
import sys
import numpy as np
import onnxruntime

print(onnxruntime.__version__)
for path in sys.argv[1:]:
    print(path, file=sys.stderr)
    session = onnxruntime.InferenceSession(path)
    inputs = {
        one.name: np.zeros([size if isinstance(size, int) else 2 for size in one.shape], one.type[7:-1])
        for one in session.get_inputs()
    }
    session.run(None, inputs)
"""


def test_shipped_and_newly_trained_graphs(tmp_path):
    python = os.environ.get("PAVECAST_OLDEST_RUNTIME_PYTHON") or pytest.skip(
        "set PAVECAST_OLDEST_RUNTIME_PYTHON to a Python with requirements/oldest-runtime.txt"
    )
    small = survey(30)
    trained = [
        trained_on(resurveyed(survey(60), 3)),
        trained_on(resurveyed(survey(150).filter(direction=1), 2).drop("crack_pct").remove(lane=2)),
        trained_on(small, paper=True, neurons=dict.fromkeys(paired(small).targets, (2,))),
        trained_on(resurveyed(survey(150), 2).drop("crack_pct")),
    ]
    for number, one in enumerate(trained):
        for name, content in lanes_bundle(one).files.items():
            (tmp_path / f"{number}-{name}").write_bytes(content)
    assert {"0-change-iri_m_km.onnx", "3-change-iri_m_km.onnx"} < {path.name for path in tmp_path.iterdir()}
    graphs = [*SHIPPED.glob("*/*.onnx"), *tmp_path.glob("*.onnx")]
    done = subprocess.run([python, "-c", RUN_EACH, *graphs], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    oldest = re.search(r"session of ONNX Runtime\s(\d+\.\d+)", (ROOT / "docs/methods-lanes.md").read_text())[
        1
    ]
    assert done.stdout.startswith(oldest)
