"""How a file was read: shown, saved, given again and handed over as data."""

import json

import openpyxl
import pandas as pd
import pytest

import pavecast
from pavecast.errors import InputError
from tests.commands import pavecast as run
from tests.service.tables.test_cases import CASES

UNCLEAR = "id,surface,age_years,IRI,Length\na,ac,4,95,100\nb,ac,9,170,100\n"


def test_a_saved_reading_answers_for_next_years_file(tmp_path):
    first, second, saved = tmp_path / "2025.csv", tmp_path / "2026.csv", tmp_path / "reading.json"
    first.write_text(UNCLEAR)
    second.write_text(UNCLEAR.replace("95", "126.72"))
    answers = ["--column", "IRI=iri_in_mi", "--column", "Length=length_m"]
    shown = run("convert", first, *answers, "--save-reading", saved).stderr
    assert "mapped" in shown
    assert [one["field"] for one in json.loads(saved.read_text())["columns"]][-2:] == [
        "iri_m_km",
        "length_km",
    ]
    run("convert", second, status=2)
    run("convert", second, "--reading", saved, "--out", out := tmp_path / "out.csv")
    assert pd.read_csv(out).loc[0, ["iri_m_km", "length_km"]].tolist() == pytest.approx([2, 0.1])


def test_the_first_answer_to_each_question_reads_the_frame():
    table = pd.DataFrame({"surface": "ac", "age_years": [4, 9], "IRI": [95, 170], "Length": 100})
    model = pavecast.load("ltpp")
    with pytest.raises(InputError) as refusal:
        model.forecast(table)
    questions = refusal.value.reading["questions"]
    assert questions == model.reading(table)["questions"]
    column = [value for one in questions for value in one["answers"][0]["values"]]
    assert column == ["IRI=iri_in_mi", "Length=length_m"]
    assert model.reading(table, column=column)["questions"] == []
    assert model.forecast(table, column=column)["error"].isna().all()


def test_a_time_before_the_date_is_read():
    done = run("convert", CASES / "roadlab.csv", "--column", "time=survey_date")
    assert done.stdout.count("2018-03-14") == 6


def test_a_lane_survey_given_to_a_roughness_model_is_told_so(tmp_path):
    (survey := tmp_path / "lanes.csv").write_text(
        "chainage_km,direction,lane,iri_m_km,rut_mm,crack_pct,ravelling_pct\n1,increasing,1,2,4,0,0\n"
    )
    assert "lane survey" in run("iri", survey, "--model", "ltpp", status=2).stderr


def test_a_result_workbook_opens_on_the_answers_and_is_read_again(tmp_path):
    source, out = tmp_path / "in.csv", tmp_path / "out.xlsx"
    source.write_text("id,surface,age_years,iri_m_km,length_km\n=a,ac,4,1.5,2\nb,ac,9,2.6,3\n")
    run("forecast", source, "--model", "ltpp", "--years", "4", "--threshold", "2.7", "--out", out)
    book = openpyxl.load_workbook(out)
    assert (book.sheetnames, book.active.title) == (
        ["Results", "Answers", "Years", "Totals", "About"],
        "Answers",
    )
    sheets = pd.read_excel(out, sheet_name=None)
    results, answers, years = sheets["Results"], sheets["Answers"], sheets["Years"]
    assert list(results)[:6] == [
        "id",
        "surface",
        "age_years",
        "iri_m_km",
        "length_km",
        "predicted_iri_m_km_y0",
    ]
    assert {"id", "years_to_threshold", "condition_y4", "error"} <= set(answers)
    assert answers.shape[1] < results.shape[1] / 2
    assert list(years) == ["id", *(f"predicted_iri_m_km_y{year}" for year in range(5))]
    for view in (answers, years):
        pd.testing.assert_frame_equal(view, results[list(view)])
    assert book["Answers"]["A2"].data_type == "s"
    assert sheets["Totals"]["length_km"].tolist() == [5] * 5
    about = dict(sheets["About"].to_numpy())
    assert (about["Model version"], about["threshold"]) == (pavecast.load("ltpp").card.version, "2.7")
    again = run("convert", out)
    assert len(again.stdout.splitlines()) == 3
    assert "and skipped 'Answers', 'Years', 'Totals', 'About'" in again.stderr
