"""What a run's results are written to: the CSV files, the page and the terminal."""
