"""`python -m benchmarks [PART...]` prints each part's figures as a Markdown table."""

import compileall
import platform
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import pavecast
import pavecast_training
from benchmarks import bulk, files, fitting, interfaces, plans, serving
from benchmarks.figures import Rows, markdown

PARTS: dict[str, Callable[[Path], Rows]] = {
    "serving": serving.against_peers,
    "forecast": serving.forecast_against_mlserver,
    "start": serving.start_and_memory,
    "bulk": bulk.large_requests,
    "files": files.against_pandas,
    "polars": files.against_polars,
    "histories": files.histories,
    "plan": plans.whole_commands,
    "fitting": fitting.against_toolbox,
    "interfaces": interfaces.every_job,
    "page": interfaces.the_page,
    "training": fitting.whole_commands,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - PARTS.keys():
        sys.exit(f"There is no part {min(unknown)}; use {', '.join(PARTS)}")
    # As pip does on install, and as the peers have had.
    for package in (pavecast, pavecast_training):
        compileall.compile_dir(package.__path__[0], quiet=1)
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    processors = [line.partition(": ")[2] for line in lines if line.startswith("model name")] or ["unnamed"]
    print(f"{len(processors)} x {processors[0]}, Python {platform.python_version()}")
    for name in names or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"\n## {name}\n\n{markdown(list(PARTS[name](Path(scratch))))}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
