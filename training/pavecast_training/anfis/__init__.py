"""ANFIS on a grid partition, after Jang, "ANFIS: Adaptive-Network-Based Fuzzy Inference System"."""
