"""The list of commands. Each is imported only when it runs."""

import atexit
import gc
import io
import os
import signal
import sys

import pydantic
from cyclopts import App, CycloptsError
from cyclopts.config import Env

from pavecast.errors import PavecastError, quoted
from pavecast.options import problems_of

EXIT_REFUSED = 2
EXIT_INTERRUPTED = 130
EXIT_PIPE_CLOSED = 141
_EXIT_BY_SIGNAL = 128
_TRAINING_LIBRARIES = {"matplotlib", "scipy", "threadpoolctl"}

app = App(name="pavecast", help="Predict road roughness, and the condition of unsurveyed lanes.")
train = App(name="train", help="Fit a model to your own surveys.")
app.command(train)

for parent, name, path, summary in (
    (app, "iri", "pavecast.cli.score:iri", "Predict roughness from age and traffic."),
    (app, "forecast", "pavecast.cli.score:forecast", "Forecast each section from its surveys."),
    (app, "lanes", "pavecast.cli.score:lanes", "Predict the unsurveyed lanes from the surveyed one."),
    (app, "plan", "pavecast.cli.plan:plan", "Choose the works that a budget buys."),
    (app, "serve", "pavecast.cli.serve:serve", "Run the HTTP service and its web page."),
    (app, "models", "pavecast.cli.models:models", "List the models, or show one's card."),
    (app, "convert", "pavecast.cli.convert:convert", "Rewrite a file in standard names and units."),
    (app, "example", "pavecast_training.cli.example:example", "Write a synthetic table to try things on."),
    (app, "backtest", "pavecast_training.cli.backtest:backtest", "Test forecasts on your own history."),
    (app, "calibrate", "pavecast_training.cli.calibrate:calibrate", "Adapt a model to a few local surveys."),
    (app, "import-fis", "pavecast_training.cli.matlab:import_fis", "Make a model of a MATLAB .fis file."),
    (app, "export-fis", "pavecast_training.cli.matlab:export_fis", "Write a fuzzy system for MATLAB."),
    (train, "iri", "pavecast_training.cli.train_iri:train_iri", "Fit roughness and its growth to surveys."),
    (train, "lanes", "pavecast_training.cli.train_lanes:train_lanes", "Fit other lanes to the surveyed one."),
):
    variables = Env("PAVECAST_", command=False) if name in ("serve", "models") else None
    parent.command(path, name=name, help=summary, config=variables)


def main() -> None:
    # At the usual threshold, collections during the imports take a tenth of a short command's time.
    gc.set_threshold(100_000)
    # So would the one at exit, when every file is already closed.
    atexit.register(gc.freeze)
    _prepare_console()
    if sys.argv[1:2] != ["serve"]:
        _exit_on_stop_signals()
    try:
        _refuse_unknown_command()
        app(exit_on_error=False, print_error=False)
    except CycloptsError as error:
        _refuse(_usage_message(error))
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(EXIT_PIPE_CLOSED)
    except PavecastError as error:
        _refuse(str(error))
    except ImportError as error:
        missing = error.__cause__ if isinstance(error.__cause__, ImportError) else error
        if (missing.name or "").partition(".")[0] not in _TRAINING_LIBRARIES:
            raise
        _refuse('This command needs the `train` extra. In the project\'s folder: pip install ".[train]"')
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)


def _prepare_console() -> None:
    """Piped on Windows, text is in a code page that cannot hold every name."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _exit_on_stop_signals() -> None:
    """As an exception, a request to stop clears away unfinished files. Under nohup, SIGHUP stays ignored."""
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda caught, _: sys.exit(_EXIT_BY_SIGNAL + caught))


def _refuse_unknown_command() -> None:
    """To suggest a command, cyclopts would import them all, and some may lack their extra."""
    word = sys.argv[1] if sys.argv[1:] else "--help"
    if word not in app:
        _refuse(f"{quoted(word)} is no command; use {', '.join(name for name in app if name[0] != '-')}")


def _usage_message(error: CycloptsError) -> str:
    if not isinstance(error.__cause__, pydantic.ValidationError):
        return str(error)
    return "; ".join(
        f"--{problem.field.replace('_', '-')}: {problem.message}" if problem.field else problem.message
        for problem in problems_of(error.__cause__)
    )


def _refuse(message: str) -> None:
    print(f"pavecast: {message}", file=sys.stderr)
    sys.exit(EXIT_REFUSED)
