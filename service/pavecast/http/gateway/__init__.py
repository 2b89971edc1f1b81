"""What every request meets: its id, key check, metrics and log line."""
