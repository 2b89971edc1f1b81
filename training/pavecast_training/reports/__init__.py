"""The report.html of a trained bundle."""
