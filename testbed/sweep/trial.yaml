# What a back end is tried with: fast, loss-free transfers, whose packets come in dense bursts.
timeout: 5s

configs:
  cheap: {group: x25519, chain: p256}

grid: {rtt: 35ms, size: 200KiB, placement: [path, sender]}
