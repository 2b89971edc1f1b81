"""The order in which names are listed."""

import re


def natural_order(group: str | None) -> tuple[bool, list[str]]:
    """District 2 comes before district 10, and a blank last."""
    parts = re.split(r"([0-9]+)", group or "")
    return group is None, [
        *(part.zfill(20) if at % 2 else part for at, part in enumerate(parts)),
        group or "",
    ]
