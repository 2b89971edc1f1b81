from pavecast.fuzzy.descriptor import Descriptor, Feed, Outcome


def bare_descriptor(system):
    """The system with nothing around it: its graph takes x1, x2, ... and gives y."""
    feeds = tuple(Feed(column=f"x{number}") for number in range(1, len(system.inputs) + 1))
    return Descriptor(system=system, feeds=feeds, outcome=Outcome(name="y", unit=""))
