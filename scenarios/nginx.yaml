title: nginx against lastbyte's server
description: >
  The same client, chains and links against two servers. It needs --allow-exec, and on the PATH
  an nginx that is built on OpenSSL 3.5 or later.

samples: 100
precision: 1%
baseline: lastbyte

catalog:
  networks:
    fast: {bandwidth: 1Gbit, rtt: 35ms}
    slow: {bandwidth: 1Mbit, rtt: 200ms}

configs:
  lastbyte: {}
  nginx:
    server: [nginx, -e, stderr, -c, "{template:nginx.conf}"]

grid:
  group: X25519MLKEM768
  chain: [p256, mldsa44]
  network: [fast, slow]
  size: [0, 200KiB]

figures:
  ttlb:
    kind: bars
    title: What nginx adds to the time to last byte
    x: size
    y: ttlb_increase_ms
    series: chain
    percentiles: 50
