"""`pavecast serve`."""

from typing import Annotated

from cyclopts import Parameter

from pavecast.http.server import starting
from pavecast.http.settings import Settings

_DEFAULTS = Settings()


def serve(*, settings: Annotated[Settings, Parameter(name="*")] = _DEFAULTS) -> None:
    """Run the HTTP service and its web page. Flags are also variables: --max-rows is PAVECAST_MAX_ROWS."""
    starting.serve(settings)
