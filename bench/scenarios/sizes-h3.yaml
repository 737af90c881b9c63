title: Six sizes on two loss-free links, over QUIC
samples: 60
catalog:
  networks:
    fast: {bandwidth: 1Gbit, rtt: 35ms}
grid:
  group: X25519MLKEM768
  chain: mldsa44
  protocol: h3
  network: [fast, lte]
  size: [0, 1KB, 8KB, 30KB, 100KB, 300KB]
