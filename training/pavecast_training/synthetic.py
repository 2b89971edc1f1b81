"""The column that marks a generated table, so that a model fitted to one says so."""

from pavecast.columns import Sections
from pavecast.fields import Field, plain_name

SYNTHETIC_FIELD = Field("synthetic", "text", "`yes` where the row was generated, not measured")
SYNTHETIC_MARK = "yes"
_DENIALS = {"", "no", "n", "false", "0"}


def is_synthetic(sections: Sections) -> bool:
    """One generated row is enough."""
    marks = set(sections.label(SYNTHETIC_FIELD.name).tolist()) - {None}
    return any(plain_name(mark) not in _DENIALS for mark in marks)
