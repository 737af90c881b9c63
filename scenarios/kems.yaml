title: What does each key exchange cost?
description: >
  The ML-KEM groups of s2n, and stand-ins for X25519 with HQC, under one classical chain. Larger
  key shares take longer to send and give loss more packets to hit.

samples: 600
precision: 3%
timeout: 30s
baseline: {group: x25519}

grid:
  group:
    - x25519
    - secp256r1
    - X25519MLKEM768
    - SecP256r1MLKEM768
    - SecP384r1MLKEM1024
    - MLKEM1024
    - hqc-1
    - hqc-3
  chain: rsa2048
  network: [lte, slow-4g]
  loss: [0%, 3%]

figures:
  handshake:
    kind: bars
    title: Milliseconds added to the handshake without loss
    where: {loss: 0%}
    x: network
    y: handshake_increase_ms
    series: group
    percentiles: 50
  under-loss:
    kind: cdf
    title: Handshake time under loss
    where: {loss: 3%, group: [x25519, X25519MLKEM768, SecP384r1MLKEM1024, hqc-1, hqc-3]}
    y: handshake
    series: group
