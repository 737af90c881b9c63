"""Conclusions drawn from the statistics, as data: rankings, causes of changes, and limits."""
