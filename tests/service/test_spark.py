"""On a real local cluster with two executor processes."""

import os
import shutil
import sys
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import pavecast
from pavecast.bundles.catalog import SHIPPED
from tests.commands import program
from tests.histories import synthetic_network

pyspark = pytest.importorskip("pyspark")
score = pytest.importorskip("pavecast.spark").score

# Spark leaves sockets for the collector to close, and warns of a pandas newer than it was tested with.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning",
    "ignore::pytest.PytestUnraisableExceptionWarning",
    "ignore:PySpark:FutureWarning",
)
BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    program("java")
    folder = tmp_path_factory.mktemp("spark")
    # A local cluster's workers keep their files under SPARK_HOME, and take their Scala version from it.
    (folder / "jars").symlink_to(jars := Path(pyspark.__file__).parent / "jars")
    (folder / "bin").symlink_to(jars.parent / "bin")
    (folder / "python").symlink_to(jars.parent / "python")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", str(folder))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_SCALA_VERSION", "2.13")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = (
            pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]")
            .config("spark.ui.enabled", "false")
            .config(BATCH_ROWS, "40")
            .config("spark.scheduler.minRegisteredResourcesRatio", "1")
            .config("spark.scheduler.maxRegisteredResourcesWaitingTime", "120s")
            .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
            .config("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1")
            .getOrCreate()
        )
        yield session
        session.stop()


def sections(count):
    return pa.Table.from_pylist(
        [
            {
                "id": f"{at:04}",
                "surface": "gravel" if at == 7 else ["ac", "dbst"][at % 2],
                "age_years": at % 12 + 0.5,
                "cumulative_esal": at * 1000,
                "iri_m_km": None if at % 5 == 0 else 2 + at / 200,
                "survey_date": date(2024, 1, 1 + at % 28),
                "loaded": datetime(2024, 1, 1, 12),
            }
            for at in range(count)
        ]
    )


def assert_same(scored, expected):
    """Spark gives a timestamp its session's time zone, so that column is compared by type alone."""
    left, right = (
        pl.from_arrow(table).drop("loaded", strict=False) for table in (scored.toArrow(), expected)
    )
    assert_frame_equal(left.sort("id", maintain_order=True), right, rel_tol=1e-12, abs_tol=0)


@pytest.mark.parametrize(("job", "options"), [("iri", {}), ("forecast", {"years": 3, "threshold": 3.5})])
def test_partitions_agree_with_one_process_and_need_no_folder(spark, tmp_path, job, options):
    table = sections(400)
    folder = shutil.copytree(SHIPPED / "laos", tmp_path / "model")
    frame = spark.createDataFrame(table).repartition(4)
    scored = score(frame, folder, job, **options)
    shutil.rmtree(folder)
    assert scored.dtypes[: len(frame.dtypes)] == frame.dtypes
    assert_same(scored, getattr(pavecast.load("laos"), job)(table, **options))


def test_a_sections_surveys_come_together_from_any_partitions(spark):
    table = synthetic_network(150).to_arrow()
    scored = score(spark.createDataFrame(table).repartition(5), "mndot", "forecast", threshold=2)
    assert_same(
        scored, pl.from_arrow(pavecast.load("mndot").forecast(table, threshold=2)).sort("id").to_arrow()
    )


def test_minnesota_gets_the_numbers_of_one_process(spark, reference_data):
    file = reference_data / "mndot.csv"
    spark.conf.set(BATCH_ROWS, "5000")
    try:
        scored = score(
            spark.read.csv(str(file), header=True, inferSchema=True), "mndot", "forecast", threshold=2
        )
        scored = pl.from_arrow(scored.toArrow()).sort("id")
    finally:
        spark.conf.set(BATCH_ROWS, "40")
    alone = pavecast.load("mndot").forecast(pl.read_csv(file), threshold=2).sort("id")
    assert_frame_equal(scored, alone, rel_tol=1e-12, abs_tol=1e-15, check_dtypes=False)


def test_lanes_agree_with_one_process(spark):
    model = pavecast.load("nh148n")
    example = model.job("lanes").example
    table = pa.Table.from_pylist([example | {"id": f"{at:03}", "rut_mm": 2 + at / 50} for at in range(100)])
    scored = score(spark.createDataFrame(table).repartition(4), model, "lanes", limit_rut_mm=5)
    assert_same(scored, model.lanes(table, limit_rut_mm=5))


def test_each_of_two_executors_loads_the_model_once(spark):
    version = pavecast.load("laos").card.version

    def witness(batches):
        """Runs in the executors' reused Python processes, and counts the calls that saw the same model."""
        list(batches)
        model = sys.modules["pavecast.spark"]._loaded[version]
        model.rounds = getattr(model, "rounds", set()) | {round_number}
        yield pa.RecordBatch.from_pylist([{"process": os.getpid(), "rounds": len(model.rounds)}])

    frame = spark.createDataFrame(sections(400)).repartition(12)
    for round_number in (1, 2):
        assert score(frame, "laos", "iri").toArrow().num_rows == 400
        seen = frame.mapInArrow(witness, "process long, rounds long").toArrow()
        assert set(seen["rounds"].to_pylist()) == {round_number}
    assert len(set(seen["process"].to_pylist())) == 2


def test_a_missing_column_is_refused_before_any_task(spark):
    with pytest.raises(pavecast.InputError, match="no column for age_years"):
        score(spark.createDataFrame(sections(3)).drop("age_years"), "laos", "iri")
