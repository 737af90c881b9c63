title: The paper's links at h3
description: The cells of the paper's scenario over QUIC, whose initial window is always 10.
samples: 1000
baseline: classical

configs:
  classical: {group: x25519, chain: {key: rsa2048, size: 2.5KB}}
  pq-8KB: {group: X25519MLKEM768, chain: {key: rsa2048, size: 8KB}}
  pq-16KB: {group: X25519MLKEM768, chain: {key: rsa2048, size: 16KB}}

grid:
  - <<: &method {placement: sender, protocol: h3}
    bandwidth: 1Mbit
    rtt: [35ms, 200ms]
    loss: [0%, 1%, 3%, 10%]
    size: 0
  - <<: &by-size
      <<: *method
      config: [classical, pq-16KB]
      size: [0, 50KiB, 100KiB, 200KiB]
    bandwidth: 1Gbit
    rtt: 35ms
  - {<<: *by-size, bandwidth: 1Mbit, rtt: 200ms, loss: [0%, 10%]}
  - {<<: *by-size, bandwidth: 1Gbit, rtt: 35ms, jitter: 8.75ms, jitter_distribution: paretonormal}
  - {<<: *method, config: pq-16KB, size: 200KiB, rtt: 35ms, bandwidth: 1Gbit, loss: 5%}
  - {<<: *method, config: pq-16KB, size: 200KiB, rtt: 35ms, bandwidth: 1Mbit, loss: [0%, 10%]}
