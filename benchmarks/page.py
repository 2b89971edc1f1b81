"""Times the web page in Chromium."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from tests.browsing import choose_file, chromium, panel, press, settle


def page_seconds(url: str, rows: int) -> dict[str, float]:
    """Wall time from each action until its result is drawn, on synthetic CSV files of that many rows."""
    seconds = {}

    def timed(name: str, action: Callable[..., object], *arguments: object) -> None:
        start = time.perf_counter()
        action(*arguments)
        seconds[name] = time.perf_counter() - start

    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        page = browser.new_page()

        def show(name: str, model: str, table: pl.DataFrame) -> None:
            path = Path(folder, f"{name}.csv")
            table.write_csv(path, float_precision=2)
            page.goto(f"{url}/#{model}/file")
            settle(page)
            timed(name, choose_file, page, path)
            assert f"{rows:,} of {rows:,} row" in panel(page, "The file").inner_text()

        timed("first_forecast", lambda: (page.goto(f"{url}/#ltpp"), settle(page)))
        show("network", "ltpp", _network(rows))
        timed("find_section", lambda: (page.get_by_label("Find by id").fill("S0"), settle(page)))
        show("lanes", "nh148n", _road(rows))
        timed("zoom", press, page, "Zoom in")
    return seconds


def _network(rows: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "id": [f"S{row}" for row in range(rows)],
            "surface": random.choice(["ac", "chip_seal"], rows),
            "age_years": random.uniform(1, 15, rows),
            "annual_esal": random.integers(10_000, 500_000, rows),
            "iri_m_km": random.uniform(0.8, 3.2, rows),
            "length_km": random.uniform(0.1, 2, rows),
        }
    )


def _road(rows: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    ranges = {"iri_m_km": (1.3, 3.2), "rut_mm": (2, 7), "crack_pct": (0, 0.1), "ravelling_pct": (0, 0.1)}
    indices = {name: random.uniform(*ends, rows) for name, ends in ranges.items()}
    return pl.DataFrame({"chainage_km": np.arange(rows) / 100} | indices)
