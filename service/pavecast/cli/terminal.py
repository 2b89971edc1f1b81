"""Shows tables and cards in a terminal."""

from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from pavecast.bundles.card import Card

# Text from a file must not steer the terminal.
_CONTROL_CHARACTERS = dict.fromkeys([*range(32), *range(127, 160)], " ")
_LONGEST_UNBROKEN_HEADER = 12
_WIDTH_WHEN_PIPED = 140


def plain_console(*, stderr: bool = False) -> Console:
    """One that reads no markup in users' text."""
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _WIDTH_WHEN_PIPED
    return console


def rows_table(rows: Sequence[Mapping[str, object]], title: str | None = None) -> Table:
    numeric = {key: any(isinstance(row.get(key), int | float) for row in rows) for row in rows for key in row}
    columns = [
        Column(_header(key), justify="right" if is_number else "left", overflow="fold")
        for key, is_number in numeric.items()
    ]
    table = Table(*columns, title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(_shown(row.get(key)) for key in numeric))
    return table


def print_card(card: Card, console: Console) -> None:
    name = f"{card.name}, version {card.version}{' (synthetic)' if card.synthetic else ''}"
    lines = [
        ("Model", name),
        ("About", card.description),
        ("Method", card.method),
        ("Data", card.data_credit),
        *([("Surveys", " to ".join(card.survey_dates))] if card.survey_dates else []),
        *([("Parent", f"{card.parent.name}, version {card.parent.version}")] if card.parent else []),
    ]
    facts = Table.grid(padding=(0, 2))
    for label, text in [*lines, *(("Note", note) for note in card.notes)]:
        facts.add_row(label, _shown(text))
    console.print(facts, "")
    console.print(rows_table([span.model_dump(exclude_none=True) for span in card.inputs], "Trained ranges"))
    for scores in card.validation.values():
        console.print(rows_table(scores.rows, scores.title), _shown(scores.protocol), "", sep="\n")


def _header(key: str) -> str:
    """A long name gets spaces to wrap at."""
    return _shown(key.replace("_", " ") if len(key) > _LONGEST_UNBROKEN_HEADER else key)


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3f}"
    return "" if value is None else str(value).translate(_CONTROL_CHARACTERS)
