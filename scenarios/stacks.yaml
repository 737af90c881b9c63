title: Does the TLS library matter?
description: >
  The same client and server on s2n-tls and on OpenSSL 3.5 or later. On a slow link the bytes
  decide; on a short, fast one the computation shows.

samples: 300
precision: 0.2%
baseline: {stack: s2n}

catalog:
  networks:
    nearby: {bandwidth: 1Gbit, rtt: 10ms}

configs:
  classical: {group: x25519, chain: rsa2048}
  hybrid: {group: X25519MLKEM768, chain: rsa2048}
  mldsa44: {group: X25519MLKEM768, chain: mldsa44}
  cnsa2: {group: MLKEM1024, chain: mldsa87}

grid:
  network: [nearby, slow-4g]
  stack: [s2n, openssl]

figures:
  handshake:
    kind: bars
    title: What OpenSSL adds to the handshake time of s2n-tls
    x: config
    y: handshake_increase_ms
    series: network
    percentiles: 50
  server-cpu:
    kind: bars
    title: The server's CPU time for one connection
    where: {network: nearby}
    x: config
    y: server_cpu
    series: stack
    percentiles: 50
