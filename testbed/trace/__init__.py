"""Makes a sample again, and captures its packets."""
