"""Folds that keep neighbouring surveys together."""

from typing import NamedTuple

import numpy as np

from pavecast.columns import Codes, Sections

FOLDS = 5
# With fewer, a fold's training rows could not be split again to choose a structure.
FEWEST_GROUPS = 3


class Groups(NamedTuple):
    """`kind` is what a group is: "site", "section" or "row"."""

    codes: Codes
    kind: str


def groups_of(sections: Sections) -> Groups:
    """By `site`, else `id`, else row: the coarsest that gives enough groups. Blanks fall to the next."""
    ids, sites = sections.label("id"), sections.label("site")
    rows = np.arange(sections.size)
    by_id = np.where(ids.codes >= 0, ids.codes, len(ids.names) + rows)
    by_site = np.where(sites.codes >= 0, sites.codes, len(sites.names) + by_id)
    for kind, labels, codes in (("site", sites, by_site), ("section", ids, by_id)):
        if (labels.codes >= 0).any() and np.unique(codes).size >= FEWEST_GROUPS:
            return Groups(codes, kind)
    return Groups(rows, "row")


def fold_numbers(groups: Codes, seed: int, count: int = FOLDS) -> Codes:
    """Each row's fold, from 0. There are fewer folds than `count` only if there are fewer groups."""
    distinct, codes = np.unique(groups, return_inverse=True)
    return (np.random.default_rng(seed).permutation(distinct.size) % count)[codes]
