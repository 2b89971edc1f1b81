"""Raw columns on their way into a fuzzy system."""

from collections.abc import Mapping, Sequence

import numpy as np

from pavecast.columns import Floats
from pavecast.fuzzy.descriptor import Descriptor, Feed
from pavecast.fuzzy.runner import FuzzyRunner
from pavecast_training.export.fuzzy_graph import fuzzy_files


def fed(feeds: Sequence[Feed], columns: Mapping[str, Floats]) -> Floats:
    """The system's inputs, [inputs, rows]."""
    inputs = []
    for feed in feeds:
        raw = columns[feed.column]
        value = (raw.clip(*feed.held) if feed.held else raw) * feed.scale + feed.offset
        inputs.append(np.log(value) if feed.log else value)
    return np.array(inputs)


def fed_ends(feeds: Sequence[Feed]) -> Floats:
    """The least and greatest value that the system can see of each held input, [inputs, 2]."""
    return fed(feeds, {feed.column: np.array(feed.held) for feed in feeds})


def runner_of(descriptor: Descriptor) -> FuzzyRunner:
    """Scores and charts go through the exported graph, so that they are those of the served model."""
    return FuzzyRunner(fuzzy_files("system", descriptor), "system")
