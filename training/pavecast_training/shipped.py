"""Rebuilds the shipped models: `python -m pavecast_training.shipped DATA_DIR [NAME...]`."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from cyclopts import run

from pavecast.bundles.catalog import SHIPPED
from pavecast.errors import PavecastError
from pavecast_training.cli.example import example
from pavecast_training.cli.train_iri import train_iri
from pavecast_training.export.folder import write_bundle
from pavecast_training.lanes.shipped import build_demo_highway40, build_nh148n
from pavecast_training.roughness.laos import TITLE, equations_bundle

Name = Literal["ltpp", "mndot", "laos", "demo-laos", "nh148n", "demo-highway40"]

_LTPP_CREDIT = (
    "US Federal Highway Administration, Long-Term Pavement Performance programme (InfoPave); no endorsement "
    "is implied. Taken from the InfoPave tables copied in github.com/tjboise/RNN at 584649e1."
)
_MNDOT_CREDIT = (
    "Minnesota Department of Transportation, as prepared by Yokoo, Marasteanu and Levinson, Pavement "
    "Condition and Crashes, Transport Findings (2019), doi:10.32866/5771, CC BY 4.0; converted to metric "
    "units. From github.com/dlevinson/paper-2019-14-pavement-condition-and-crashes at 9bc61516."
)


def rebuild(data_dir: Path, /, *names: Name, out: Path = SHIPPED) -> None:
    """Rebuild the named models, or all of them.

    Parameters
    ----------
    data_dir
        The folder that holds ltpp.csv, ltpp-distress.csv, mndot.csv and nh148n.csv.
    out
        The folder of models.
    """
    builders: dict[Name, Callable[[Path], None]] = {
        "ltpp": lambda folder: _build_ltpp(data_dir, folder),
        "mndot": lambda folder: _build_mndot(data_dir, folder),
        "laos": lambda folder: write_bundle(equations_bundle(), folder, {}, overwrite=True),
        "demo-laos": _build_demo_laos,
        "nh148n": lambda folder: build_nh148n(data_dir, folder),
        "demo-highway40": build_demo_highway40,
    }
    for name in names or builders:
        builders[name](out / name)


def _build_ltpp(data_dir: Path, out: Path) -> None:
    train_iri(
        data_dir / "ltpp.csv",
        data_dir / "ltpp-distress.csv",
        out=out,
        about="US and Canadian test sections",
        credit=_LTPP_CREDIT,
        bands="23cfr490",
        overwrite=True,
    )


def _build_mndot(data_dir: Path, out: Path) -> None:
    """The file's chainages and districts are not under its licence. Training reads neither."""
    train_iri(
        data_dir / "mndot.csv",
        out=out,
        about="Minnesota's trunk highways, 2003 to 2014",
        credit=_MNDOT_CREDIT,
        bands="23cfr490",
        overwrite=True,
    )


def _build_demo_laos(out: Path) -> None:
    """The structures of the paper's Table 4."""
    with tempfile.TemporaryDirectory() as scratch:
        example("laos", out=Path(scratch, "laos.csv"))
        train_iri(
            Path(scratch, "laos.csv"),
            out=out,
            paper=True,
            credit=f'Synthetic: generated to follow Table 2 and Equations 1 and 2 of "{TITLE}"',
            grid=("dbst=3x2", "ac=3x3"),
            membership=("dbst=gbellmf", "ac=gauss2mf"),
            epochs=("dbst=335", "ac=250"),
            overwrite=True,
        )


if __name__ == "__main__":
    try:
        run(rebuild)
    except PavecastError as error:
        sys.exit(str(error))
