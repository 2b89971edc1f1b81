"""What a person wants of a result: its key columns, its totals, and how it was made."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from pavecast.bundles.card import Card
from pavecast.jobs.contract import Job, Options, SummaryTable
from pavecast.tables.options import UnitSystem
from pavecast.units import us_column

# A result workbook's sheets, in order. Programs read the first, and it opens on the second.
RESULTS, ANSWERS, YEARS, TOTALS, ABOUT = "Results", "Answers", "Years", "Totals", "About"
_YEAR_COLUMN = re.compile(r"(.*)_y(\d+)")


@dataclass(frozen=True)
class RunDescription:
    """`summary` is whole once every row has been written."""

    card: Card
    job: Job[Any]
    options: Options
    summary: SummaryTable | None
    units: UnitSystem = "metric"

    def about(self) -> dict[str, str]:
        facts = {
            "Model": self.card.name + " (fitted to synthetic data)" * self.card.synthetic,
            "Model version": self.card.version,
            "Job": self.job.name,
            "Pavecast version": version("pavecast"),
        }
        options = self.options.model_dump(mode="json", exclude_none=True)
        return facts | {
            name: ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            for name, value in options.items()
            if value not in ([], ())
        }

    def results_among(self, names: Sequence[str]) -> Sequence[str]:
        """The results follow the input's own columns, none of which has a result's name."""
        own = {
            self.options.result_name(output.name) + end for output in self.job.outputs for end in ("", "_y0")
        }
        own |= {us_column(name)[0] for name in own} if self.units == "us" else set()
        return names[next((at for at, name in enumerate(names) if name in own), 0) :]

    def answers_among(self, names: Sequence[str]) -> list[str]:
        """Every result of the last year, and the median and the condition of the first and the middle one."""
        results = self.results_among(names)
        last = max((int(found[2]) for name in results if (found := _YEAR_COLUMN.fullmatch(name))), default=0)

        def is_key(name: str) -> bool:
            found = _YEAR_COLUMN.fullmatch(name)
            if not found or int(found[2]) == last:
                return True
            return int(found[2]) in (0, last // 2) and (_is_median(found[1]) or found[1] == "condition")

        return list(filter(is_key, results))

    def years_among(self, names: Sequence[str]) -> list[str]:
        found = map(_YEAR_COLUMN.fullmatch, self.results_among(names))
        return [one[0] for one in found if one and _is_median(one[1])]


def _is_median(name: str) -> bool:
    return name.startswith("predicted") and not name.endswith(("_low", "_high"))
