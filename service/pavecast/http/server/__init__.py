"""The port, the worker processes and their connections."""
