"""The list of commands. Each is imported only when it runs."""

import sys

from cyclopts import App

from pavecast.errors import PavecastError

EXIT_REFUSED = 2
EXIT_INTERRUPTED = 130
_TRAINING_LIBRARIES = {"matplotlib", "scipy", "threadpoolctl"}

app = App(name="pavecast", help="Predict road roughness, and the condition of unsurveyed lanes.")
train = App(name="train", help="Fit a model to your own surveys.")
app.command(train)


def main() -> None:
    try:
        app()
    except PavecastError as error:
        _refuse(str(error))
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _TRAINING_LIBRARIES:
            raise
        _refuse('This command needs the `train` extra. In the project\'s folder: pip install ".[train]"')
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)


def _refuse(message: str) -> None:
    print(f"pavecast: {message}", file=sys.stderr)
    sys.exit(EXIT_REFUSED)
