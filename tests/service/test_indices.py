import numpy as np
import pytest

from pavecast import indices
from pavecast.errors import InputError


@pytest.mark.parametrize(
    ("equation", "arguments", "expected"),
    [
        # A rut of half an inch, and 100 square feet in 1,000: 5.03 - 1.91 - 0.345 - 0.1.
        (indices.present_serviceability_index, (9, 12.7, 10), 2.675),
        (indices.present_serviceability_index, (0, 0, 0), 5),
        (indices.pavement_condition_rating, (50, 100), 70),
        # 200 in/mi: 160 exp(-0.82).
        (indices.roughness_condition_index, (200 / 63.36,), 70.46906),
        (indices.roughness_condition_index, (1.0,), 100),
        (indices.surface_condition_rating, (8, 90), 70),
        (indices.surface_condition_rating, (1, 20), 0),
        (indices.rut_index, (40, 20, 10), 70),
    ],
)
def test_worked_values_and_missing_inputs(equation, arguments, expected):
    assert equation(*arguments) == pytest.approx(expected)
    for missing in range(len(arguments)):
        columns = [[value, np.nan if number == missing else value] for number, value in enumerate(arguments)]
        np.testing.assert_allclose(equation(*columns), [expected, np.nan], rtol=1e-6)


def test_impossible_measurements_are_refused():
    with pytest.raises(InputError, match="iri_m_km must be from 0 to 30"):
        indices.roughness_condition_index(170)
    with pytest.raises(InputError, match="sum of the three shares"):
        indices.rut_index(60, 60, 0)
