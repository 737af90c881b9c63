title: Does QUIC feel post-quantum sizes sooner than TCP?
description: >
  HTTP/2 beside HTTP/3, with today's chain, ML-DSA-44 and ways to make it smaller. A QUIC server may
  send only three times what it has received, and a hybrid hello doubles that. Each config is
  measured against today's TLS over the same protocol.

samples: 200
baseline: today

configs:
  today: {group: x25519, chain: web-today}
  hybrid: {group: X25519MLKEM768, chain: web-today}
  mldsa44: {group: X25519MLKEM768, chain: mldsa44-web}
  mldsa44-leaf: {group: X25519MLKEM768, chain: mldsa44-leaf}
  mtc-landmark: {group: X25519MLKEM768, chain: mtc-landmark}
  fndsa512: {group: X25519MLKEM768, chain: fndsa512-web}
  mldsa44+ticket: {group: X25519MLKEM768, chain: mldsa44-web, resumption: ticket}
  fndsa512+1350: {group: X25519MLKEM768, chain: fndsa512-web, initial_datagram: 1350}
  mldsa44+retry: {group: X25519MLKEM768, chain: mldsa44-web, quic_retry: true}

grid:
  - &everywhere
    config: [today, hybrid, mldsa44, mldsa44-leaf, mtc-landmark, fndsa512, mldsa44+ticket]
    protocol: [h2, h3]
    network: [cable, lte]
    size: 8KB
  - <<: *everywhere
    config: [fndsa512+1350, mldsa44+retry]
    protocol: h3

figures:
  last-byte:
    kind: bars
    title: Time to the last byte of an 8 KB response
    x: config
    y: ttlb
    series: protocol
    percentiles: 50
