"""What each command that fits a model prints at its end."""

from pathlib import Path

from pavecast.bundles.card import REPORT_FILE, Card
from pavecast.cli.terminal import plain_console, print_card


def print_written(card: Card, out: Path) -> None:
    console = plain_console(stderr=True)
    print_card(card, console)
    console.print(f"Wrote the model and its report: {out / REPORT_FILE}", soft_wrap=True)
