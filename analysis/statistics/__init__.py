"""Numbers in, numbers out. Nothing here knows of cells or files."""
