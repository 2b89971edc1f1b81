"""The Laos paper's method: a random 70/15/15 split, and the search of its Table 3."""

from itertools import product
from typing import NamedTuple

import numpy as np

from pavecast.bundles.card import ScoreRow
from pavecast.columns import Codes, Labels, Mask
from pavecast.fuzzy.descriptor import Descriptor, Feed
from pavecast_training.anfis.grid import Grid
from pavecast_training.anfis.learning import Anfis, Rows, fit_anfis
from pavecast_training.anfis.memberships import SHAPES
from pavecast_training.roughness.feeds import fed, runner_of
from pavecast_training.roughness.fitted import FittedSurface, Progress, held_feed, servable
from pavecast_training.roughness.intervals import fit_interval
from pavecast_training.roughness.laos import ESALS_A_PAPER_UNIT
from pavecast_training.roughness.scores import regression, regression_at, rmse, scores
from pavecast_training.roughness.structure import Pins, full_grid, grid_name, that_fit
from pavecast_training.roughness.surveys import Surveys

TABLE_3_GRIDS = ((2, 2), (3, 3), (2, 3), (3, 2), (4, 4), (5, 5))
SPLITS = ("training", "checking", "testing")
_HELD_OUT_SHARE = 0.15
_EPOCHS = 335


class Search(NamedTuple):
    fits: list[Anfis]
    chosen: int


def split_rows(size: int, seed: int) -> Codes:
    """Each row's place in `SPLITS`. 269 rows give the paper's 189, 40 and 40."""
    held_out = round(size * _HELD_OUT_SHARE)
    places = np.repeat(np.arange(3), [size - 2 * held_out, held_out, held_out])
    return np.random.default_rng(seed).permutation(places)


def search(
    grids: list[tuple[int, ...]], training: Rows, checking: Rows, pins: Pins, progress: Progress
) -> Search:
    """Every grid with every shape. The testing rows are not given, so they cannot sway the choice."""
    structures = list(product(grids, [pins.membership] if pins.membership else SHAPES))
    fits = []
    for counts, shape in structures:
        fits.append(
            fit_anfis(
                Grid(shape, counts),
                training,
                checking,
                order=pins.order or "constant",
                learning=pins.learning or "hybrid",
                epochs=pins.epochs or _EPOCHS,
            )
        )
        progress(len(fits) / len(structures))
    return Search(fits, int(np.argmin([fit.checking_rmse[fit.best_epoch - 1] for fit in fits])))


def fit_paper(surveys: Surveys, pins: Pins, seed: int, progress: Progress) -> FittedSurface:
    split = split_rows(surveys.iri.size, seed)
    training, checking = surveys.take(split == 0), surveys.take(split == 1)
    load = surveys.load_column
    feeds = [
        held_feed(name, training.span(name), 1 / ESALS_A_PAPER_UNIT if name == load else 1)
        for name in ("age_years", load, *surveys.extras)
    ]
    wanted = [full_grid(grid, training, load, 2) for grid in ([pins.grid] if pins.grid else TABLE_3_GRIDS)]
    terms_a_rule = len(feeds) + 1 if pins.order == "linear" else 1
    grids = that_fit(wanted, surveys.surface, training.iri.size, terms_a_rule)
    x = fed(feeds, surveys.columns)
    to_fit, to_check = (Rows(x[:, split == n], surveys.iri[split == n]) for n in (0, 1))
    fits, chosen = search(grids, to_fit, to_check, pins, progress)

    best = fits[chosen]
    descriptor = _servable(training, checking, feeds, best)
    predicted, low, high = runner_of(descriptor).run(surveys.columns)
    covered = (low <= surveys.iri) & (surveys.iri <= high)
    parts = {name: split == number for number, name in enumerate(SPLITS)} | {"all": split >= 0}
    notes = [f"For {surveys.surface}, the linear regression is {_equation(training)}."]
    if skipped := [grid_name(grid) for grid in wanted if grid not in grids]:
        notes.append(f"For {surveys.surface}, these grids had too many rules to try: {', '.join(skipped)}.")
    if best.stop_reason != "ran every epoch":
        notes.append(
            f"For {surveys.surface}, training ended at epoch {best.training_rmse.size}: {best.stop_reason}."
        )
    return FittedSurface(
        surveys=surveys,
        descriptor=descriptor,
        untrained=servable(training, feeds, best.grid, best.first_premises, best.consequents, None),
        structure=f"{_name(best)} on {'yearly' if load == 'annual_esal' else 'cumulative'} load",
        search=[_search_row(fit, Rows(x, surveys.iri), parts) for fit in fits],
        chosen=chosen,
        training_rmse=best.training_rmse,
        checking_rmse=best.checking_rmse,
        best_epoch=best.best_epoch,
        predicted=predicted,
        split=Labels(split, SPLITS),
        scores=[
            {"split": name, "method": method, **scores(surveys.iri[rows], values[rows])}
            | {"coverage_percent": round(100 * float(covered[rows].mean()), 1) if method == "anfis" else None}
            for name, rows in parts.items()
            for method, values in (
                ("anfis", predicted),
                ("line", regression_at(training, surveys)),
                ("mean", np.full(split.size, training.iri.mean())),
            )
        ],
        notes=notes,
    )


def _servable(training: Surveys, checking: Surveys, feeds: list[Feed], fit: Anfis) -> Descriptor:
    """The paper has no intervals; these come from the checking rows."""
    bare = servable(training, feeds, fit.grid, fit.premises, fit.consequents, None)
    interval = fit_interval(checking.iri, runner_of(bare).run(checking.columns)[0], checking.group_count)
    return bare.model_copy(update={"outcome": bare.outcome.model_copy(update={"interval": interval})})


def _search_row(fit: Anfis, rows: Rows, parts: dict[str, Mask]) -> ScoreRow:
    predicted = fit.predict(rows.x)
    errors = {f"{name}_rmse": rmse(rows.y[part], predicted[part]) for name, part in parts.items()}
    return {"structure": _name(fit), "rules": fit.grid.rules, "best_epoch": fit.best_epoch, **errors}


def _name(fit: Anfis) -> str:
    return f"{grid_name(fit.grid.counts)} {fit.grid.shape}"


def _equation(training: Surveys) -> str:
    slopes, intercept = regression(training, training.load_column)
    terms = [f"{'-' if slope < 0 else '+'} {abs(slope):.4g} {name}" for name, slope in slopes.items()]
    return " ".join([f"IRI = {intercept:.4g}", *terms])
