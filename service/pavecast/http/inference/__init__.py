"""Reads a call, runs its job and writes the answer, with the same code in any process."""
