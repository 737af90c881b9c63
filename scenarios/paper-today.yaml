title: The paper's questions, with real ML-DSA chains
description: >
  The grid of the paper scenario with ML-DSA-44 and ML-DSA-65 chains, loss on the path, initial
  windows of 10 and 20 segments, and an 8 KB response too.

samples: 600
receive_buffer: auto  # as in the paper
baseline: classical

configs:
  classical: {group: x25519, chain: rsa2048}
  mldsa44: {group: X25519MLKEM768, chain: mldsa44}
  mldsa65: {group: X25519MLKEM768, chain: mldsa65}

grid:
  - <<: &method {placement: path, initcwnd: [10, 20]}
    bandwidth: 1Mbit
    rtt: [35ms, 200ms]
    loss: [0%, 1%, 3%, 10%]
    size: 0
  - <<: &by-size {<<: *method, size: [0, 8KB, 50KiB, 100KiB, 200KiB]}
    bandwidth: 1Gbit
    rtt: 35ms
  - {<<: *by-size, bandwidth: 1Mbit, rtt: 200ms, loss: [0%, 10%]}
  - {<<: *by-size, bandwidth: 1Gbit, rtt: 35ms, jitter: 8.75ms, jitter_distribution: paretonormal}
  - {<<: *method, config: mldsa44, size: 200KiB, rtt: 35ms, bandwidth: 1Gbit, loss: 5%}
  - {<<: *method, config: mldsa44, size: 200KiB, rtt: 35ms, bandwidth: 1Mbit, loss: [0%, 10%]}

figures:
  figure-1:
    title: Handshake time increase with ML-DSA chains
    kind: bars
    where: {bandwidth: 1Mbit, size: 0}
    mix: {loss: [0%, 1%, 3%, 10%], rtt: [35ms, 200ms]}
    x: percentile
    y: handshake_increase
    series: config
    percentiles: [50, 75, 90]

  figure-2:
    <<: &increase-by-size {kind: lines, x: size, y: ttlb_increase, series: config}
    title: Time to last byte on a fast, steady link
    where: {bandwidth: 1Gbit, rtt: 35ms, loss: 0%, jitter: 0}

  figure-3:
    <<: *increase-by-size
    title: Time to last byte on a slow, steady link
    where: {bandwidth: 1Mbit, rtt: 200ms, loss: 0%}

  figure-4:
    <<: *increase-by-size
    title: Time to last byte on a slow, lossy link
    where: {bandwidth: 1Mbit, rtt: 200ms, loss: 10%}

  figure-5:
    <<: *increase-by-size
    title: Time to last byte on a fast link with jitter
    where: {jitter: 8.75ms}

  figure-6:
    title: Time to last byte with ML-DSA-44 on steady, lossy and jittered links
    kind: cdf
    where: {config: mldsa44, rtt: 35ms, size: 200KiB}
    y: ttlb
    series: [bandwidth, loss, jitter]
