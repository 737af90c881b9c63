title: tun against netem
samples: 1000
timeout: 6s  # far past p90

configs:  # cheap to compute, since the guest is emulated
  cheap: {group: x25519, chain: p256, resumption: ticket}

grid:
  - <<: &both {placement: [path, sender]}
    bandwidth: [1Mbit, 1Gbit]
    rtt: 35ms
    size: 32KiB
  - {<<: *both, bandwidth: 10Mbit, uplink: 0.25Mbit, rtt: 50ms, size: 100KiB}
  - {<<: *both, bandwidth: 5Mbit, rtt: 50ms, queue: 10, size: 200KiB}
  - {<<: *both, bandwidth: 10Mbit, rtt: 100ms, loss: [3%, 10%], size: 32KiB}
  - <<: &jitter {rtt: 100ms, jitter: 30ms, size: 32KiB}
    placement: path
    jitter_distribution: paretonormal
  - {<<: *jitter, placement: sender, jitter_distribution: uniform}
  - {<<: *both, bandwidth: 1Mbit, rtt: 35ms, ip: 6, size: 32KiB}
  - {bandwidth: 10Mbit, rtt: 100ms, loss: 5%, loss_burst: 2, size: 32KiB}
  - {bandwidth: 10Mbit, rtt: 100ms, size: 1MiB}  # tun merges most of its segments
  - {protocol: h3, bandwidth: 10Mbit, rtt: 100ms, loss: [0%, 3%], size: 32KiB}
  - {protocol: h2, bandwidth: 10Mbit, rtt: 100ms, page: three-origins}
