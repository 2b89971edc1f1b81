"""Turns fitted models into ONNX graphs and bundles."""
