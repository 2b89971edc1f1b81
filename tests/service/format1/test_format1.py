"""A bundle of each kind, as release 0.1.0 wrote it, with that release's answers. Never rewrite either.

`equations` and `ltpp` were shipped then. The others are fitted to synthetic data.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import pavecast

FOLDER = Path(__file__).parent
CALLS = [json.loads(line) for line in (FOLDER / "answers.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: f"{call['model']}-{call['job']}")
def test_a_format_1_bundle_answers_as_it_did(call):
    model = pavecast.load(FOLDER / call["model"])
    assert (model.card.format_version, model.card.version) == (1, call["version"])
    answers = getattr(model, call["job"])(call["sections"], **call["options"])
    for answer, released in zip(answers, call["answers"], strict=True):
        for name, value in released.items():
            if name.startswith("predicted"):
                np.testing.assert_allclose(np.array(answer[name], float), np.array(value, float), rtol=1e-9)
            elif name == "flags" and released.get("treatment_years") and "extrapolated" not in answer[name]:
                # That release took the age of 0 at a treatment for an extrapolation.
                assert answer[name] == [flag for flag in value if flag != "extrapolated"]
            else:
                assert answer[name] == value
