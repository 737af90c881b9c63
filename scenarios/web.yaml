title: Which post-quantum certificates can the web afford?
description: >
  Today's chain against ML-DSA with SCTs, the same without its intermediate, Merkle Tree
  Certificates and FN-DSA, pooled over four kinds of access network. The weights are an example:
  put in those of your own traffic.

samples: 100
precision: 1%

configs:
  today: {group: x25519, chain: web-today}
  hybrid: {group: X25519MLKEM768, chain: web-today}
  mldsa44: {group: X25519MLKEM768, chain: mldsa44-web}
  no-intermediate: {group: X25519MLKEM768, chain: mldsa44-leaf}
  mtc-standalone: {group: X25519MLKEM768, chain: mtc-standalone}
  mtc-landmark: {group: X25519MLKEM768, chain: mtc-landmark}
  fndsa512: {group: X25519MLKEM768, chain: fndsa512-web}

grid:
  network: [cable, lte, 4g, 3g]
  size: [0, 8KB, 100KB]

mix: &traffic
  network: {cable: 35, lte: 35, 4g: 15, 3g: 15}

figures:
  all-users:
    kind: bars
    title: What each chain adds, over the mix of networks
    x: size
    y: ttlb_added
    series: config
    mix: *traffic
  by-network:
    kind: heatmap
    title: Mean milliseconds added to an 8 KB response
    where: {size: 8KB}
    x: network
    y: ttlb_added_ms
    series: config
