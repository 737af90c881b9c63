"""Writes a run's results to the CSV files, the HTML page and the terminal."""
