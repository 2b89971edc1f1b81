"""Pavecast and its peers, side by side. Run `python -m benchmarks` on an idle Linux machine with wrk."""

import os

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
