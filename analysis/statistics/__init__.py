"""Statistics on plain arrays. These modules do not read scenarios or run folders."""
