"""Fits and validates models that predict the other lanes from a surveyed one."""
