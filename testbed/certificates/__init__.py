"""Certificate chains made for one run."""

from lastbyte.testbed.certificates.contents import HOST_NAME
from lastbyte.testbed.certificates.issuer import Credentials, Issuer
from lastbyte.testbed.certificates.sizes import approximate_bytes, layout

__all__ = ["HOST_NAME", "Credentials", "Issuer", "approximate_bytes", "layout"]
