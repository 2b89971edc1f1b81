"""A `--paper` report beside the paper's own figures."""

import csv

from tests.commands import pavecast


def trained(folder, example, kind, *flags):
    pavecast("example", example, "--out", folder / "synthetic.csv")
    pavecast("train", kind, folder / "synthetic.csv", "--out", folder / "own", "--paper", *flags)
    return (folder / "own/report.html").read_text("utf-8")


def row_of(folder, title, **wanted):
    (path,) = (folder / "own/report-tables").glob(f"*-{title}.csv")
    rows = csv.DictReader(path.read_text("utf-8").splitlines())
    return next(row for row in rows if wanted.items() <= row.items())


def test_a_roughness_report_names_the_laos_papers_tables_and_gives_their_values(tmp_path):
    page = trained(tmp_path, "laos", "iri", "--epochs", 2)
    for counterpart in ("Table 2", "Table 3", "Table 4", "Figure 6", "Figures 7 to 10", "Figure 17"):
        assert f"In the paper: {counterpart}" in page
    scores = row_of(tmp_path, "roughness-from-age-and-traffic-by-split", Surface="dbst", Split="all")
    assert (scores["Published R²"], scores["Published RMSE"]) == ("0.932", "0.373")
    structure = row_of(tmp_path, "structures-tried-for-dbst", Structure="3x2 gbellmf")
    assert structure["Published checking RMSE"] == "0.449"
    ages = row_of(tmp_path, "descriptive-statistics", Surface="ac", Split="all")
    assert ages["Published Mean"] == "5.95"


def test_a_lanes_report_names_the_lanes_papers_tables_and_gives_their_values(tmp_path):
    flags = ("--surveyed-lane", 3, "--indices", "iri_m_km", "--neurons", 2, "--sensitivity")
    page = trained(tmp_path, "highway40", "lanes", *flags)
    for number in (1, 2, 3, 6, 7, 8, 9):
        assert f"In the paper: Table {number}" in page
    assert row_of(tmp_path, "network-errors", Lane="2")["Published all RMSE"] == "0.216"
    assert row_of(tmp_path, "the-three-methods-on-all-rows", Lane="1")["Published linear RMSE"] == "0.38"
    assert row_of(tmp_path, "lane-statistics", Lane="3")["Published mean"] == "2.05"
