"""Turns a network's outlook and a budget into a works programme."""
