"""The HTTP service. `app.py` lists the routes; `predicting.py` follows a prediction from socket to answer."""
