"""Numbers, names and pages as a person reads them."""
