"""The netem back end with tbf in netem's place, so that veth lanes can be tested on any kernel.

tbf gives a lane its rate and queue, and no delay, loss or jitter.
"""

import struct

from lastbyte.testbed.links import NetemLinks, netem
from lastbyte.testbed.links.qdiscs import pack_attributes

TCA_TBF_PARMS, TCA_TBF_BURST, ETHERNET = 1, 6, 1


def install(egress, link, bytes_per_s):
    settings = struct.pack("xB6xI12xIII", ETHERNET, bytes_per_s, link.queue * link.mtu, 0, 0)
    options = pack_attributes({TCA_TBF_PARMS: settings, TCA_TBF_BURST: struct.pack("I", 5000)})
    root, *children = egress._places(link)
    egress.qdiscs.replace(root, "tbf", options)
    for child in children:
        egress.qdiscs.replace(child, "pfifo", struct.pack("I", link.queue))


def replace_netem():
    """Call this inside a sandbox, whose process ends with the test."""
    netem.Egress.install = install
    NetemLinks._start_probes = lambda links, launcher: None
    NetemLinks.obstacle = staticmethod(lambda cells=(): None)
