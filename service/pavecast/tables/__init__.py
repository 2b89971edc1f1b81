"""Tables as agencies hold them: reading them into checked columns, and writing results beside them."""
