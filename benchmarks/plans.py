"""Ten-year works programmes through the command line, whole process."""

import os
from pathlib import Path

import polars as pl

from benchmarks.figures import Rows, against, duration, figure
from benchmarks.processes import PAVECAST, Usage, run
from tests.programmes import TREATMENTS, synthetic_network


def whole_commands(scratch: Path) -> Rows:
    pl.DataFrame(TREATMENTS).write_csv(treatments := scratch / "treatments.csv")

    def plan(network: pl.DataFrame, budget: str) -> Usage:
        network.write_csv(source := scratch / "network.csv")
        flags: list[str | Path] = [
            "--model=mndot",
            "--treatments",
            treatments,
            "--budget",
            budget,
            "--out",
            scratch / "out.csv",
        ]
        return run([*PAVECAST, "plan", source, *flags])

    def shown(usage: Usage) -> str:
        return f"{duration(usage.seconds)}, {figure(usage.peak_mb, 'MB')}"

    for size, budget in ((50, "600k"), (500, "6M"), (500, "hold")):
        usage = plan(synthetic_network(size), budget)
        yield {
            "Work": f"{size} sections, `{budget}`",
            "Pavecast": shown(usage),
            "Against": "",
            "Ratio": "",
            "Target": "",
        }
    if not (folder := os.environ.get("PAVECAST_REFERENCE_DATA")):
        return
    minnesota = pl.read_csv(Path(folder, "mndot.csv"))
    once = plan(minnesota, "100M")
    yield against("mndot.csv, `100M`", shown(once), "10 s", 10 / once.seconds, 1)
    copies = [
        minnesota.with_columns(pl.col("id") + n * 10**6, pl.col("aadt") * (0.8 + n / 20)) for n in range(10)
    ]
    tenfold = plan(pl.concat(copies), "1000M")
    yield against(
        "Ten times that", shown(tenfold), "15 times as long", 15 * once.seconds / tenfold.seconds, 1
    )
