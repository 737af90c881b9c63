"""What runs at the two ends of a link, and its TLS settings."""
