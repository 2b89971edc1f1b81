"""`pavecast models`."""

from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pavecast.bundles.catalog import find_bundle, served_bundles
from pavecast.cli.terminal import plain_console, print_card, rows_table


def models(
    name: str | None = None,
    /,
    *,
    models: Path | None = None,
    json: Annotated[bool, Parameter(negative="")] = False,
) -> None:
    """List the models, or show one's card.

    Parameters
    ----------
    name
        A model's name or folder.
    models
        A folder of your own models, to list as well.
    json
        Print the cards as JSON.
    """
    bundles = served_bundles(models)
    if name is None:
        cards = [bundle.card for bundle in bundles.values()]
    else:
        cards = [(bundles[name] if models and name in bundles else find_bundle(name)).card]
    console = plain_console()
    if json:
        dumped = [card.model_dump(mode="json") for card in cards]
        # Escapes keep it the same JSON in any console's encoding.
        print(dumps(dumped if name is None else dumped[0], indent=2))
    elif name is None:
        listed = ("name", "kind", "version", "description")
        console.print(rows_table([{key: getattr(card, key) for key in listed} for card in cards]))
    else:
        print_card(cards[0], console)
