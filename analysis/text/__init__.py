"""Formats numbers, labels and HTML pages."""
