"""The `forecast` job: each section's roughness year by year, from its own last survey."""

from pavecast.jobs.forecast.job import ForecastJob

__all__ = ["ForecastJob"]
