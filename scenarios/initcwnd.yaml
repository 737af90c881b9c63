title: How large may a chain be before it costs a round trip?
description: >
  Chains padded from 2 KB to 58 KB against the server's initial congestion window. The link is
  fast, so each step of 100 ms is one more round trip.

samples: 50
precision: 1%
baseline: {chain.size: 2KB}

grid:
  group: X25519MLKEM768
  chain: p256
  chain.size: {from: 2KB, to: 58KB, step: 4KB}
  initcwnd: [10, 16, 20, 32, 46]
  rtt: 100ms

figures:
  window:
    kind: heatmap
    title: Milliseconds added to the handshake, against a 2 KB chain
    x: chain.size
    y: handshake_increase_ms
    series: initcwnd
    percentiles: 50
