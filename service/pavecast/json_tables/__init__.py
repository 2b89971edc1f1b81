"""Sections and results as JSON, in rows or in columns, and their schemas."""
