"""The list of works, with the reason for each in numbers."""

import numpy as np

from pavecast.columns import Codes, Labels, Sections
from pavecast.history.identity import PLACE_FIELDS
from pavecast.jobs.plan.options import PlanOptions
from pavecast.network.programme.network import NO_WORK, RoadNetwork
from pavecast.network.programme.outcome import Works
from pavecast.results import Column


def works_table(
    network: RoadNetwork, works: Works, sections: Sections, row_numbers: Codes, options: PlanOptions
) -> dict[str, Column]:
    """By year. Committed works come first, and then the best value for money."""
    cost = network.costs[works.kind, works.row]
    is_committed = network.committed_kinds[works.year, works.row] != NO_WORK
    per_million = works.benefit / np.maximum(cost, 0.01) * 1e6
    columns: dict[str, Column] = {"id": sections.label("id")[works.row]}
    columns |= {x.name: sections.number(x.name)[works.row] for x in PLACE_FIELDS if x.name in sections}
    columns["year"] = works.year
    if options.start_year is not None:
        columns["calendar_year"] = options.start_year + works.year
    columns |= {
        "treatment": Labels(works.kind.astype(np.intp), [kind.treatment.name for kind in network.kinds]),
        "cost": cost,
        "committed": is_committed,
        "row": row_numbers[works.row].astype(np.int64),
        "length_km": network.length_km[works.row],
        "relative_traffic": network.traffic[works.row],
        options.result_name("before_iri_m_km"): works.before_m_km * options.per_m_km,
        options.result_name("after_iri_m_km"): works.after_m_km * options.per_m_km,
        "benefit": works.benefit,
        "benefit_per_million": per_million,
    }
    order = np.lexsort((-per_million, ~is_committed, works.year))
    return {name: column[order] for name, column in columns.items()}
