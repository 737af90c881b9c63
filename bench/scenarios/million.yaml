# Never measured: bench/loading.py fills it with made-up rows.
samples: 50
configs:
  classical: {group: x25519, chain: rsa2048}
  pq: {group: X25519MLKEM768, chain: mldsa44}
grid:
  rtt: {from: 1ms, to: 100ms, step: 1ms}
  size: {from: 1KB, to: 100KB, step: 1KB}
  loss: 1%
