"""Fits anfis-toolbox, and prints its seconds and RMSE. Arguments: a file of rows, the epochs."""

import json
import sys
import time

import numpy as np
from anfis_toolbox import ANFISRegressor

rows = np.load(sys.argv[1])
x, y = rows[:, :-1], rows[:, -1]
model = ANFISRegressor(n_mfs=3, mf_type="bell", optimizer="hybrid", epochs=int(sys.argv[2]), random_state=0)
started = time.perf_counter()
model.fit(x, y)
seconds = time.perf_counter() - started
print(json.dumps([seconds, float(np.sqrt(np.mean((model.predict(x).ravel() - y) ** 2)))]))
