"""The trainers: single fits against anfis-toolbox, and whole commands on the reference surveys."""

import json
import os
import subprocess
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from benchmarks.figures import Rows, against, duration, figure, median_seconds
from benchmarks.processes import PAVECAST, PEERS, peer_python, run
from pavecast_training.anfis import learning
from pavecast_training.anfis.grid import Grid
from pavecast_training.networks.bayesian import fit_network
from pavecast_training.networks.network import Network
from pavecast_training.roughness.paper import TABLE_3_GRIDS, search, split_rows
from pavecast_training.roughness.structure import Pins
from pavecast_training.roughness.synthetic import laos_table

_EPOCHS = 335


def against_toolbox(scratch: Path) -> Rows:
    dbst = laos_table(seed=1).filter(surface="dbst")
    table = dbst.select("age_years", pl.col("cumulative_esal") / 1e4, "iri_m_km").to_numpy()
    split = split_rows(len(table), seed=1)
    training, checking = (learning.Rows(table[split == n, :2].T.copy(), table[split == n, 2]) for n in (0, 1))
    np.save(scratch / "rows.npy", table[split == 0])
    toolbox = [peer_python("scripts"), PEERS / "with_anfis_toolbox.py", scratch / "rows.npy", str(_EPOCHS)]
    runs = [json.loads(subprocess.check_output(toolbox)) for _ in range(3)]  # type: ignore[arg-type]
    their_s, their_rmse = map(median, zip(*runs, strict=True))

    def fit() -> learning.Anfis:
        return learning.fit_anfis(Grid("gbellmf", (3, 3)), training, order="linear", epochs=_EPOCHS)

    our_s, our_rmse = median_seconds(fit, 2), np.sqrt(np.mean((fit().predict(training.x) - training.y) ** 2))
    yield against(
        "One ANFIS fit",
        f"{duration(our_s)}, RMSE {our_rmse:.4f}",
        f"anfis-toolbox {duration(their_s)}, RMSE {their_rmse:.4f}",
        their_s / our_s,
        15,
    )
    our_s = median_seconds(lambda: search(list(TABLE_3_GRIDS), training, checking, Pins(), lambda _: None), 8)
    work = f"Table 3's {8 * len(TABLE_3_GRIDS)} structures"
    yield against(work, duration(our_s), f"Two toolbox fits {duration(2 * their_s)}", 2 * their_s / our_s, 1)

    random = np.random.default_rng(1)
    inputs = random.uniform(-1, 1, (400, 10))
    targets = np.tanh(inputs @ random.normal(size=(10, 5))).mean(axis=1) + random.normal(0, 0.1, 400)
    start = Network.nguyen_widrow(10, 8, random)
    epoch_ms = 1000 * median_seconds(lambda: fit_network(inputs, targets, start), 2)
    epoch_ms /= fit_network(inputs, targets, start).epochs
    yield against("A Bayesian network's epoch", figure(epoch_ms, "ms"), "0.6 ms", 0.6 / epoch_ms, 1)


def whole_commands(scratch: Path) -> Rows:
    """Ten times the data is ten copies of it, each with its own names and a little noise."""
    folder = os.environ.get("PAVECAST_REFERENCE_DATA")
    if not folder:
        yield {"Not run": "Set PAVECAST_REFERENCE_DATA to the folder of the reference surveys"}
        return
    random = np.random.default_rng(1)
    for kind, file, names, flags in (
        ("iri", "ltpp.csv", ["id", "site"], []),
        ("iri", "mndot.csv", ["id", "site"], []),
        ("lanes", "nh148n.csv", ["road"], ["--surveyed-lane", "4"]),
    ):
        table = pl.read_csv(Path(folder, file), infer_schema_length=None)
        copies = pl.concat(
            table.with_columns(pl.col(names).cast(pl.String) + f"-{copy}") for copy in range(10)
        )
        noise = pl.Series(random.lognormal(0, 0.02, len(copies)))
        copies.with_columns(pl.col("iri_m_km") * noise).write_csv(scratch / file)
        once, tenfold = (
            run([*PAVECAST, "train", kind, source, "--out", scratch / "model", "--overwrite", *flags]).seconds
            for source in (Path(folder, file), scratch / file)
        )
        yield {
            "Command": f"`train {kind}` on {file}",
            "Time": duration(once),
            "Ten times the data": duration(tenfold),
        }
