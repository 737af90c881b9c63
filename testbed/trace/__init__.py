"""Replays a sample, and captures its packets."""
