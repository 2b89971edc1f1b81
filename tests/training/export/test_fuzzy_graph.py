import numpy as np
import pytest

from pavecast.fuzzy.descriptor import Descriptor, Feed, Interval, Limit, Outcome
from pavecast.fuzzy.system import Consequent, Membership, Rule, SugenoSystem, Variable
from pavecast_training.anfis.grid import Grid
from pavecast_training.anfis.learning import Rows, fit_anfis
from pavecast_training.anfis.memberships import SHAPES
from pavecast_training.roughness.feeds import runner_of
from tests.training.bare_systems import bare_descriptor


def evaluate(system, *x):
    columns = {f"x{number}": np.array(values, float) for number, values in enumerate(x, 1)}
    return runner_of(bare_descriptor(system)).run(columns)[0]


def ramps(rules, **methods):
    """Two inputs on [0, 1] whose one membership has the input as its degree. The outputs are 10 and 20."""
    ramp = Variable(
        name="x", low=0, high=1, memberships=[Membership(name="m", shape="trimf", parameters=(0, 1, 1))]
    )
    return SugenoSystem(
        name="ramps",
        inputs=(ramp, ramp),
        output_name="y",
        output_low=0,
        output_high=1,
        consequents=[Consequent(name="c", coefficients=(value,)) for value in (10, 20)],
        rules=rules,
        **methods,
    )


@pytest.mark.parametrize("order", ["constant", "linear"])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_graph_agrees_with_the_trainer(shape, order):
    x = np.random.default_rng(0).uniform(0, 5, (3, 300))
    fitted = fit_anfis(Grid(shape, (3, 1, 2)), Rows(x, np.sin(x[0]) + x[1] * x[2]), order=order, epochs=30)
    system = fitted.grid.system(fitted.premises, fitted.consequents, "test", [("v", 0, 5)] * 4)
    assert evaluate(system, *x) == pytest.approx(fitted.predict(x), abs=1e-11)


@pytest.mark.parametrize(
    ("rule", "methods", "strength"),
    [
        ({"terms": (1, 1)}, {}, 0.2 * 0.7),
        ({"terms": (1, 1)}, {"and_method": "min"}, 0.2),
        ({"terms": (-1, 1), "weight": 0.5}, {}, 0.8 * 0.7 * 0.5),
        ({"terms": (0, 1)}, {}, 0.7),
        ({"terms": (1, 1), "connection": "or"}, {}, 0.2 + 0.7 - 0.14),
        ({"terms": (-1, 1), "connection": "or"}, {"or_method": "max"}, 0.8),
        ({"terms": (1, 0), "connection": "or"}, {}, 0.2),
        ({"terms": (0, 0), "connection": "or"}, {}, 1),
    ],
)
def test_each_way_of_joining_terms(rule, methods, strength):
    rules = [Rule(consequent=1, **rule), Rule(terms=(0, -1), consequent=2)]
    total = 10 * strength + 20 * 0.3
    assert evaluate(ramps(rules, **methods), [0.2], [0.7]) == pytest.approx(total / (strength + 0.3))
    assert evaluate(ramps(rules, defuzzification="wtsum", **methods), [0.2], [0.7]) == pytest.approx(total)


@pytest.mark.parametrize("defuzzification", ["wtaver", "wtsum"])
def test_no_rule_firing_gives_nan_and_an_upright_edge_belongs_to_its_set(defuzzification):
    system = ramps([Rule(terms=(1, 0), consequent=1)], defuzzification=defuzzification)
    assert evaluate(system, [0, 1, 1 + 1e-15], [0] * 3) == pytest.approx([np.nan, 10, np.nan], nan_ok=True)


def test_bounds_do_not_turn_nan_into_a_number():
    bare = bare_descriptor(ramps([Rule(terms=(1, 0), consequent=1)]))
    bounded = bare.model_copy(update={"outcome": Outcome(held=(1, 20), bounds=(1, 20))})
    assert np.isnan(runner_of(bounded).run({"x1": np.zeros(9), "x2": np.zeros(9)})[0]).all()


def test_feeds_and_outcome_apply_in_their_stated_order():
    line = ramps([Rule(terms=(0, 0), consequent=1)]).model_copy(
        update={"consequents": (Consequent(name="line", coefficients=(0.1, 1, 0)),)}
    )
    descriptor = Descriptor(
        system=line,
        feeds=(
            Feed(column="age", held=(0, 10), slope_above=0.5),
            Feed(column="load", scale=2, offset=1, log=True),
        ),
        outcome=Outcome(
            exp=True, scale=2, bounds=(1, 30), interval=Interval(low=Limit(offset=-3), high=Limit(factor=2))
        ),
    )
    result, low, high = runner_of(descriptor).run({"age": np.array([0.0, 14]), "load": np.array([0.0, 1])})
    assert result == pytest.approx([2, 6 * np.e + 2])
    assert low == pytest.approx([1, 6 * np.e - 1])
    assert high == pytest.approx([4, 30])
