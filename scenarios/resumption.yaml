title: How much of the cost does resumption take back?
description: >
  A resumed handshake sends no chain. A client that guesses the wrong group loses a round trip.
  0-RTT saves one on OpenSSL (add --set stack=openssl), but not on s2n-tls, which answers only after
  the client's Finished. All are measured against a full classical handshake.

samples: 200
precision: 1%
baseline: {config: classical, resumption: none}

configs:
  classical: {group: x25519, chain: rsa2048}
  post-quantum: {group: X25519MLKEM768, chain: mldsa65}
  wrong-guess: {group: X25519MLKEM768, chain: mldsa65, first_share: x25519}

grid:
  - &everywhere
    network: [lte, 3g]
    size: 8KB
    resumption: [none, ticket]
  - <<: *everywhere
    config: [classical, post-quantum]
    resumption: 0rtt

figures:
  last-byte:
    kind: bars
    title: Time to the last byte of an 8 KB response
    x: resumption
    y: ttlb
    series: config
    percentiles: 50
