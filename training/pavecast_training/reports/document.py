"""Assembles report.html: one file that opens offline, with its tables as CSV beside it."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

from pavecast.bundles.card import REPORT_FILE, Card
from pavecast.fields import plain_name
from pavecast_training.reports.charts import inline_svg, styled_figure

Cell = str | int | float | bool | None

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_SYNTHETIC = "This model was fitted to synthetic data. Its figures describe no real road."
_BESIDE_THE_PAPER = (
    "This model follows the paper \u201c{}\u201d. Columns headed Published are that paper's figures, from "
    "its own surveys, which are not public. They show what the method reached there, and are no target for "
    "yours."
)


class Report:
    """Takes plain text only, and escapes all of it."""

    def __init__(self, card: Card, verdict: Mapping[str, str], paper: str | None = None) -> None:
        """`verdict` maps a short question, such as "Typical error", to its answer in plain words.

        `paper` is the title of the one whose method the model follows to the letter, if any.
        """
        self.paper = paper
        self._card = card
        self._verdict = verdict
        self._sections: list[str] = []
        self._body: list[str] = []
        self._tables: dict[str, bytes] = {}

    def section(self, title: str) -> None:
        self._body.append(f'<h2 id="s{len(self._sections)}">{escape(title)}</h2>')
        self._sections.append(title)

    def heading(self, title: str) -> None:
        self._body.append(f"<h3>{escape(title)}</h3>")

    def text(self, paragraph: str) -> None:
        self._body.append(f"<p>{escape(paragraph)}</p>")

    def answers_to(self, counterpart: str) -> None:
        """Name the paper's own table or figure for the one just added."""
        if self.paper:
            self._body.append(f'<p class="note">In the paper: {escape(counterpart)}.</p>')

    def bullets(self, items: Sequence[str]) -> None:
        self._body.append(f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>")

    @contextmanager
    def figure(self, caption: str, height_in: float = 3.2) -> Iterator[Figure]:
        """Draw on the page-wide figure inside the `with` block."""
        with styled_figure(height_in) as figure:
            yield figure
            svg = inline_svg(figure)
        self._body.append(
            f'<figure><div class="drawing">{svg}</div><figcaption>{escape(caption)}</figcaption></figure>'
        )

    def table(
        self, title: str, rows: Sequence[Mapping[str, Cell]], note: str = "", chosen: Collection[int] = ()
    ) -> None:
        """Show `rows`, with those numbered in `chosen` marked, and keep them as CSV. Keys are the headers."""
        if not rows:
            return
        numeric = {key: any(_is_number(row.get(key)) for row in rows) for row in rows for key in row}
        align = {key: ' class="number"' if is_number else "" for key, is_number in numeric.items()}
        lines = ["".join(f'<th scope="col"{align[key]}>{escape(key)}</th>' for key in align)]
        lines += ["".join(f"<td{align[key]}>{_shown(row.get(key))}</td>" for key in align) for row in rows]
        body = "".join(
            f'<tr class="chosen">{line}</tr>' if number in chosen else f"<tr>{line}</tr>"
            for number, line in enumerate(lines[1:])
        )
        self._body.append(
            f'<div class="table"><table><caption>{escape(title)}</caption>'
            f"<thead><tr>{lines[0]}</tr></thead><tbody>{body}</tbody></table></div>"
        )
        if note:
            self._body.append(f'<p class="note">{escape(note)}</p>')
        self.csv_only(title, rows)

    def csv_only(self, title: str, rows: Sequence[Mapping[str, Cell]]) -> None:
        """Keep a table that is too long for the page."""
        safe = [{_as_text(key): _as_text(value) for key, value in row.items()} for row in rows]
        name = f"report-tables/{len(self._tables) + 1:02}-{plain_name(title)[:60].replace('_', '-')}.csv"
        self._tables[name] = pl.DataFrame(safe, infer_schema_length=None, strict=False).write_csv().encode()

    def files(self) -> dict[str, bytes]:
        """The `reports` of `write_bundle`."""
        card = self._card
        answers = "".join(f"<dt>{escape(q)}</dt><dd>{escape(a)}</dd>" for q, a in self._verdict.items())
        links = "".join(f'<a href="#s{n}">{escape(title)}</a>' for n, title in enumerate(self._sections))
        page = [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(card.name)}: training report</title>",
            f"<style>{Path(__file__).with_name('report.css').read_text('utf-8')}</style>",
            f"<h1>{escape(card.name)}: training report</h1>",
            f'<p class="subtitle">{escape(card.description)} Version {card.version}.</p>',
            f'<p class="synthetic">{_SYNTHETIC}</p>' if card.synthetic else "",
            f'<section class="verdict"><h2>Verdict</h2><dl>{answers}</dl></section><nav>{links}</nav>',
            f"<p>{escape(_BESIDE_THE_PAPER.format(self.paper))}</p>" if self.paper else "",
            '<p class="note narrow">Wide charts and tables scroll sideways.</p>',
            *self._body,
            "</html>\n",
        ]
        return {REPORT_FILE: "\n".join(page).encode(), **self._tables}


def _is_number(value: Cell) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _shown(value: Cell) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        size = abs(value)
        if not math.isfinite(value):
            return "&ndash;"
        if size and not 1e-3 <= size < 1e10:
            return f"{value:.2e}"
        return f"{value:,.{0 if size >= 1000 else 1 if size >= 100 else 2 if size >= 10 else 3}f}"
    return "&ndash;" if value is None else escape(value)


def _as_text(value: Cell) -> Cell:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@")) else value
