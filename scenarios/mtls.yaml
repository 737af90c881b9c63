title: What does post-quantum mutual TLS cost?
description: >
  Both ends send a chain, up to CNSA 2.0 (ML-KEM-1024 with ML-DSA-87). The client's chain goes up
  the slower direction and through the client's own initial window, and shows in the time to first
  byte.

samples: 200
precision: 1%

configs:
  classical: {group: x25519, chain: p256, client_chain: p256}
  hybrid: {group: X25519MLKEM768, chain: p256, client_chain: p256}
  mldsa44: {group: X25519MLKEM768, chain: mldsa44, client_chain: mldsa44}
  mldsa65: {group: X25519MLKEM768, chain: mldsa65, client_chain: mldsa65}
  cnsa2: {group: MLKEM1024, chain: mldsa87, client_chain: mldsa87}

grid:
  network: [cable, lte, geo-satellite]
  client_initcwnd: [10, 20]
  size: 1

figures:
  first-byte:
    kind: bars
    title: Milliseconds added to the first byte
    x: client_initcwnd
    y: ttfb_increase_ms
    series: config
    percentiles: 50
