import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pavecast.errors import InputError
from pavecast_training.matlab.reading import MOST_BYTES, read_fis
from pavecast_training.matlab.writing import write_fis

REFUSED = {"type2_refuse": "type-2", "trimf_no_rules": "no rules"}


def test_each_reference_file_gives_its_outputs_and_survives_a_round_trip(reference_data, evalfis):
    files = [path for path in (reference_data / "matlab/fis").glob("*.fis") if path.stem not in REFUSED]
    assert len(files) == 19
    for path in files:
        system = read_fis(path.read_bytes())
        assert read_fis(write_fis(system)) == system
        tables = [np.loadtxt(x, delimiter=",", skiprows=1) for x in path.parent.glob(f"{path.stem}.*.csv")]
        x, expected = np.hsplit(np.vstack(tables), [-1])
        tolerance = 1e-8 * np.nanmax(np.abs(expected))
        assert_allclose(evalfis(system, x), expected[:, 0], rtol=0, atol=tolerance, err_msg=path.name)


@pytest.mark.parametrize("name", REFUSED)
def test_the_other_reference_files_are_refused(reference_data, name):
    with pytest.raises(InputError, match=REFUSED[name]):
        read_fis((reference_data / f"matlab/fis/{name}.fis").read_bytes())


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("'sugeno'", "'mamdani'", "convertToSugeno"),
        ("NumOutputs=1", "NumOutputs=2", "2 outputs"),
        ("NumInputs=2", "NumInputs=3", "no [Input3]"),
        ("NumInputs=2", "NumInputs=1", "'input2'"),
        ("NumInputs=2", "NumInputs=99999999", "NumInputs must be a whole number up to 32"),
        ("NumRules=2", "NumRules=3", "2 lines for NumRules=3"),
        ("15]\nNumMFs=2", "15]\nNumMFs=1", "more memberships"),
        ("AndMethod='prod'", "AndMethod='my_and'", "only prod and min"),
        ("'gaussmf'", "'custommf'", "[Input2] MF1 is a 'custommf'"),
        ("[80 50]", "[80]", "gaussmf takes 2"),
        ("[80 50]", "[0 50]", "width of 0"),
        ("[80 50]", "[NaN 50]", "not a usable number"),
        ("[80 50]", "[80 50],[1],[0.2 0.2]", "type-1"),
        ("[0 10 20]", "[0 30 20]", "out of order"),
        ("[0 15]", "[15 0]", "Range"),
        ("[10 2 120]", "[10 120]", "linear with 3"),
        ("2 0, 2", "3 0, 2", "rule 2 names a membership"),
        ("2 0, 2", "2 0, -2", "rule 2 names an output term"),
        ("2 0, 2", "2, 2", "1 terms for 2 inputs"),
        ("2 0, 2", "2.2 0, 2", "hedges"),
        ("2 0, 2", "0 0, 2", "at least one membership"),
        ("2 (1)", "2 (7)", "weight"),
        ("[Input2]", "[Input1]", "twice"),
    ],
)
def test_a_refusal_names_its_cause(fis_text, old, new, reason):
    with pytest.raises(InputError, match=re.escape(reason)):
        read_fis(fis_text.replace(old, new).encode())


def test_a_huge_file_is_refused():
    with pytest.raises(InputError, match="too large"):
        read_fis(bytes(MOST_BYTES + 1))


def test_the_ways_that_editors_save_a_file_change_nothing(fis_text):
    edited = "\ufeff% fitted in 2021\n" + fis_text.replace("=", " = ").replace("[80 50]", "[8e1, 50.]")
    assert read_fis(edited.replace("\n", " \r\n").encode()) == read_fis(fis_text.encode())


@pytest.mark.parametrize(
    ("membership", "degrees"),
    [
        ("'sigmf',[2 4]", 1 / (1 + np.exp(-2 * (np.array([1, 3, 5, 9]) - 4)))),
        ("'smf',[2 6]", [0, 0.125, 0.875, 1]),
        ("'zmf',[2 6]", [1, 0.875, 0.125, 0]),
        ("'linsmf',[2 6]", [0, 0.25, 0.75, 1]),
        ("'linzmf',[2 6]", [1, 0.75, 0.25, 0]),
    ],
)
def test_one_sided_shapes_are_exact(fis_text, evalfis, membership, degrees):
    text = fis_text.replace("'trimf',[-10 0 10]", membership).replace("wtaver", "wtsum")
    system = read_fis(text.replace("[10 2 120]", "[0 0 0]").encode())
    assert_allclose(evalfis(system, np.array([[1.0, 0], [3, 0], [5, 0], [9, 0]])) / 100, degrees)


TOKENS = st.sampled_from(
    [
        "",
        "0",
        "-1",
        "2",
        "1e999",
        "1e99",
        "1e-320",
        "9" * 5000,
        "Inf",
        "\n",
        "'",
        "[",
        "]",
        "=",
        ",",
        "٣",
        "\0",
    ]
) | st.text(max_size=6)


@settings(max_examples=1500)
@given(st.data())
def test_any_damage_gives_a_working_system_or_a_short_refusal(fis_text, evalfis, data):
    pieces = re.findall(r"\w+|\W", fis_text)
    for place in data.draw(st.lists(st.integers(0, len(pieces) - 1), min_size=1, max_size=3)):
        pieces[place] = data.draw(TOKENS | st.sampled_from(pieces))
    content = data.draw(st.just("".join(pieces).encode()) | st.binary(max_size=40))
    refusal = None
    try:
        system = read_fis(content)
    except InputError as error:
        refusal = str(error)
    if refusal is None:
        x = np.linspace(0, 12, 5)[:, None].repeat(len(system.inputs), axis=1)
        assert_array_equal(evalfis(read_fis(write_fis(system)), x), evalfis(system, x))
    else:
        assert len(refusal) < 400
        assert refusal.isprintable()
