"""`pavecast import-fis` and `pavecast export-fis`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.catalog import find_bundle
from pavecast.errors import InputError, UnknownModelError, quoted
from pavecast.fields import standard_choice
from pavecast.fuzzy.descriptor import Descriptor, descriptor_file
from pavecast.fuzzy.system import SugenoSystem
from pavecast.jobs.forecast.part import ForecastPart, growth_stem
from pavecast.jobs.iri import IriPart
from pavecast.tables.sinks.writing import whole_file
from pavecast.wear import INDICES, IRI
from pavecast_training.cli.flags import Switch
from pavecast_training.export.folder import model_name, write_bundle
from pavecast_training.matlab.importing import METHOD, OutputUnit, described, imported_bundle
from pavecast_training.matlab.reading import MOST_BYTES, read_fis
from pavecast_training.matlab.writing import surrounding_steps, write_fis

_LONGEST_SURFACE = 40


def import_fis(
    file: Path,
    /,
    *,
    out: Path,
    surface: str,
    inputs: Annotated[tuple[str, ...], Parameter(name="--input", negative="")] = (),
    output_unit: OutputUnit = "m/km",
    credit: str | None = None,
    add: Switch = False,
    overwrite: Switch = False,
) -> None:
    """Make a model of a MATLAB .fis file: a Sugeno system whose output is IRI.

    Parameters
    ----------
    file
        The .fis file.
    out
        The model's folder.
    surface
        The surface that the system is for, such as ac or dbst.
    inputs
        COLUMN:UNIT, once for each input in the file's order, such as age_years or cumulative_esal:1e4.
        Write NAME=COLUMN:UNIT to go by the file's names.
    output_unit
        The unit of the system's output.
    credit
        Whose data the system was fitted to, for the model's card.
    add
        Add this surface to the model imported earlier into the same folder.
    overwrite
        Replace the model in the folder, or with --add, its system for this surface.
    """
    surface = standard_choice(surface)
    if not 0 < len(surface) <= _LONGEST_SURFACE:
        raise InputError("--surface must be a short word, such as ac")
    descriptor = described(_system_in(file), inputs, output_unit)
    descriptors = {}
    if add:
        earlier = Bundle.read(out)
        if earlier.card.method != METHOD:
            raise InputError(f"--add extends only an imported model, and {out} holds a trained one")
        descriptors = {name: _descriptor(earlier, name) for name in earlier.part("iri", IriPart).surfaces}
        if surface in descriptors and not overwrite:
            raise InputError(f"{out} already has a system for {surface}; add --overwrite to replace it")
        credit = credit or earlier.card.data_credit
    bundle = imported_bundle(model_name(out), descriptors | {surface: descriptor}, credit or "Not stated")
    write_bundle(bundle, out, {}, overwrite=add or overwrite)

    _say(f"Wrote {out}. For {surface}:")
    for variable, feed in zip(descriptor.system.inputs, descriptor.feeds, strict=True):
        low, high = feed.trained or (0, 0)
        _say(f"  {quoted(variable.name)} is {feed.column}, from {low:,.7g} to {high:,.7g} {feed.unit}")
    _say(*bundle.card.notes)


def export_fis(
    model: str,
    *,
    surface: str | None = None,
    growth: Switch = False,
    index: str = IRI.name,
    out: Path | None = None,
    overwrite: Switch = False,
) -> None:
    """Write one of a model's fuzzy systems as a MATLAB .fis file, and show the steps that lie outside it.

    Parameters
    ----------
    model
        A shipped model's name, or a model's folder.
    surface
        Whose system to write; needed if the model has several surfaces.
    growth
        Write the growth rate that forecasts use, not the family curve.
    index
        Whose growth rate to write, such as rut_mm. Only IRI has a family curve.
    out
        The .fis file. Without it, standard output.
    overwrite
        Replace that file if it exists.
    """
    bundle = find_bundle(model)
    surface = _chosen_surface(bundle, surface)
    if index not in INDICES:
        raise InputError(f"--index must be one of {', '.join(INDICES)}")
    growth = growth or index != IRI.name
    stem = growth_stem(surface, INDICES[index]) if growth else surface
    if descriptor_file(stem) not in bundle.files:
        lack = (
            f"growth system for {{}}: it had no repeat surveys of {index}"
            if growth
            else "family curve for {}; add --growth"
        )
        raise UnknownModelError(f"{bundle.card.name} has no {lack.format(surface)}")
    descriptor = _descriptor(bundle, stem)
    if out and out.is_file() and not overwrite:
        raise InputError(f"{out} exists; add --overwrite to replace it")
    with whole_file(out) as file:
        file.write(write_fis(descriptor.system))

    if bundle.card.synthetic:
        _say("% This system was fitted to synthetic data.")
    _say("% A .fis file holds the fuzzy system alone. With columns of values, these lines give our result:")
    _say(f"fis = readfis('{out or 'FILE.fis'}');", *surrounding_steps(descriptor))
    if growth:
        _say("% That is a rate. A forecast adds it up over the years, as docs/methods-forecast.md says.")
        if calibration := bundle.part("forecast", ForecastPart).calibration_of(index, surface):
            _say(f"% This model's calibration then multiplies the rise by {calibration.rate_factor}.")


def _system_in(file: Path) -> SugenoSystem:
    try:
        with file.open("rb") as stream:
            return read_fis(stream.read(MOST_BYTES + 1))
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"Cannot import {file}: {error}") from None


def _chosen_surface(bundle: Bundle, surface: str | None) -> str:
    if bundle.card.kind != "iri":
        raise UnknownModelError(f"{bundle.card.name} holds neural networks, and no fuzzy system")
    systems = (name for name in bundle.files if name.endswith(descriptor_file("")))
    surfaces = list(dict.fromkeys(name.partition(".")[0] for name in systems))
    if surface is None and len(surfaces) == 1:
        return surfaces[0]
    if (chosen := standard_choice(surface or "")) not in surfaces:
        raise InputError(f"--surface must be one of {', '.join(surfaces)}")
    return chosen


def _descriptor(bundle: Bundle, stem: str) -> Descriptor:
    return Descriptor.model_validate_json(bundle.files[descriptor_file(stem)])


def _say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr)
