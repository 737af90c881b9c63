"""Compares real Chromium on our links with the replay of its own HAR file."""
