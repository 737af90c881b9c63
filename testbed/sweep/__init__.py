"""What starts when, and what becomes of each sample."""
