"""Runs the real command line."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAVECAST = [sys.executable, "-m", "pavecast"]


def pavecast(*arguments, status=0, **options):
    """Run a command, check its exit status, and give the finished process with its output as text."""
    done = subprocess.run([*PAVECAST, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


def program(name):
    """The path of an outside program; without it the test is skipped."""
    return shutil.which(name) or pytest.skip(f"needs {name} on the PATH")
