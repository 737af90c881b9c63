"""Measures how large a chain may get before the handshake waits for another round trip."""
