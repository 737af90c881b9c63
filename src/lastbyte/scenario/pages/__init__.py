"""Pages: the requests of one sample, from a HAR file or from the catalog."""
