"""Populations: what each sample draws from a log, or from weights and percentiles."""
