"""Cells of any type as numbers, dates and labels. NaN is a missing value, and infinity an unreadable one."""
