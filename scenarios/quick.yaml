title: What post-quantum TLS costs on three links
description: >
  Today's TLS against hybrid key exchange and the ML-DSA-44 chain that browsers would need, and two
  ways to get the time back: a larger initial window, and Merkle Tree Certificates. The responses
  are small, typical and large for the web. For one answer over all of your traffic, run migration.

samples: 400
precision: 4%
timeout: 25s

catalog:
  networks:
    fast: {bandwidth: 1Gbit, rtt: 35ms}
    slow: {bandwidth: 1Mbit, rtt: 200ms}
    lossy: {bandwidth: 10Mbit, rtt: 70ms, loss: 3%}

configs:
  classical: {group: x25519, chain: web-today}
  hybrid: {group: X25519MLKEM768, chain: web-today}
  hybrid+mldsa44: {group: X25519MLKEM768, chain: mldsa44-web}
  mldsa44+initcwnd20: {group: X25519MLKEM768, chain: mldsa44-web, initcwnd: 20}
  mldsa44+mtc: {group: X25519MLKEM768, chain: mtc-landmark}

grid:
  network: [fast, slow, lossy]
  size: [1KB, 8KB, 100KB]
