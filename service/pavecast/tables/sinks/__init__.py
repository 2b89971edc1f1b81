"""Lays results beside their rows, and writes each format from a series of frames with the same columns."""
