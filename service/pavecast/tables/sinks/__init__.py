"""The formats, each written from a series of frames with the same columns."""
