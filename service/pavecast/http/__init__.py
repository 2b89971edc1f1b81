"""The service. A request goes through server/, gateway/, app.py, dispatch/ and inference/, in that order."""
