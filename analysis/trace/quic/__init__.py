"""Reads and explains a captured QUIC connection."""
