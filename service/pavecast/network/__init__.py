"""What all the sections come to together."""
