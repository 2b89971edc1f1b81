"""The report of a calibrated model."""

from pavecast.bundles.card import Card, ScoreTable
from pavecast.wear import INDICES
from pavecast_training.growth.scores import with_short_headers
from pavecast_training.reports.document import Report


def calibration_report(card: Card) -> dict[str, bytes]:
    assert card.parent is not None
    factors, *checks = card.validation.items()
    verdict = {
        "Parent": f"{card.parent.name}, version {card.parent.version}.",
        "Rate": " ".join(
            f"For {INDICES[str(row['index'])].title} on {row['surface']}, {row['rate_factor']:.2f} "
            "times the parent's."
            for row in factors[1].rows
        ),
        **{table.title: _in_words(name.partition("_")[2], table) for name, table in checks},
        "Data": card.data_credit,
    }
    report = Report(card, verdict)
    if card.notes:
        report.section("Before you use it")
        report.bullets(card.notes)
    report.section("Before and after")
    for table in card.validation.values():
        report.table(table.title, [with_short_headers(row) for row in table.rows], table.protocol)
    return report.files()


def _in_words(index_name: str, table: ScoreTable) -> str:
    index, sentences = INDICES[index_name], []
    mae, bias = f"mae_{index.unit_suffix}", f"bias_{index.unit_suffix}"
    for before, after in zip(table.rows[::2], table.rows[1::2], strict=False):
        band = f", and the 90% band held {share:.0f}%" if (share := after.get("coverage_percent")) else ""
        sentences.append(
            f"For {after['surface']}, on sites that it did not use, the mean error went from "
            f"{before[mae]:.3f} to {after[mae]:.3f} {index.unit} and the bias from {before[bias]:.3f} to "
            f"{after[bias]:.3f}{band}."
        )
    return " ".join(sentences)
