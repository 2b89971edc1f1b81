"""From a request's bytes to a reply's. Nothing here waits, so it runs on the loop, a thread or a process."""
