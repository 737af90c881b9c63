title: Post-quantum TLS 1.3 and the time to last byte
description: >
  The six figures of "The impact of data-heavy, post-quantum TLS 1.3 on the Time-To-Last-Byte of
  real-world connections" (Kampanakis and Childs-Klein, MADweb 2024), measured again. As in the
  paper, the chains are RSA certificates padded to size, and the link is shaped at each sender. The
  paper's hybrid used Kyber, the draft of ML-KEM.

samples: 1000
receive_buffer: auto  # as the authors had it
baseline: classical

configs:
  classical: {group: x25519, chain: {key: rsa2048, size: 2.5KB}}
  pq-8KB: {group: X25519MLKEM768, chain: {key: rsa2048, size: 8KB}}
  pq-16KB: {group: X25519MLKEM768, chain: {key: rsa2048, size: 16KB}}

grid:
  - <<: &method {placement: sender, initcwnd: 20}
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

figures:
  figure-1:
    title: Handshake time increase with an 8 KB and a 16 KB chain
    kind: bars
    where: {<<: *method, bandwidth: 1Mbit, size: 0}
    mix: {loss: [0%, 1%, 3%, 10%], rtt: [35ms, 200ms]}
    x: percentile
    y: handshake_increase
    series: config
    percentiles: [50, 75, 90]
    published:
      - says: the 16 KB chain costs almost twice what the 8 KB chain does
        where: {config: pq-16KB}
        over: {where: {config: pq-8KB}}
        percentile: 50
        between: [1.5, 2.5]

  figure-2:
    <<: &increase-by-size
      kind: lines
      x: size
      y: ttlb_increase
      series: percentile
      percentiles: [50, 75, 90]
    title: Time to last byte on a fast, steady link
    where:
      <<: &pq {<<: *method, config: pq-16KB}
      bandwidth: 1Gbit
      rtt: 35ms
      loss: 0%
      jitter: 0
    published:
      - {says: about 3% at 0 KiB, where: {size: 0}, value: 3, between: [-1, 5]}
      - {says: about 1% at 50 KiB, where: {size: 50KiB}, value: 1, between: [-1, 5]}
      - {says: about 1% at 100 KiB, where: {size: 100KiB}, value: 1, between: [-1, 5]}
      - {says: about 1% at 200 KiB, where: {size: 200KiB}, value: 1, between: [-1, 5]}

  figure-3:
    <<: *increase-by-size
    title: Time to last byte on a slow, steady link
    where: {<<: *pq, bandwidth: 1Mbit, rtt: 200ms, loss: 0%, jitter: 0}
    published:
      - {says: 32 to 33% at 0 KiB, where: {size: 0}, value: 32.5, between: [28, 36]}
      - {says: under 15% from 50 KiB on, where: {size: [50KiB, 100KiB, 200KiB]}, below: 15}
      - {says: about 6% at 200 KiB, where: {size: 200KiB}, value: 6, between: [5, 7]}
      - says: the classical time at 200 KiB is 2,364 ms
        where: {config: classical, size: 200KiB}
        y: ttlb
        value: 2364
        within: 1.5%

  figure-4:
    <<: *increase-by-size
    title: Time to last byte on a slow, lossy link
    where: {<<: *pq, bandwidth: 1Mbit, rtt: 200ms, loss: 10%, jitter: 0}
    published:
      # The three values are the increases between the paper's times below.
      - &settles
        says: the increase settles at 20 to 30%
        where: {size: 200KiB}
        overlaps: [20, 30]
        percentile: 50
        value: 29.4
      - {<<: *settles, percentile: 75, value: 25.2}
      - {<<: *settles, percentile: 90, value: 21.6}
      - &classical-time
        says: the classical time at 200 KiB
        where: {config: classical, size: 200KiB}
        y: ttlb
        within: 20%
        percentile: 50
        value: 4644
      - {<<: *classical-time, percentile: 75, value: 7093}
      - {<<: *classical-time, percentile: 90, value: 10178}
      - &pq-time
        <<: *classical-time
        says: the post-quantum time at 200 KiB
        where: {size: 200KiB}
        value: 6010
      - {<<: *pq-time, percentile: 75, value: 8883}
      - {<<: *pq-time, percentile: 90, value: 12378}

  figure-5:
    <<: *increase-by-size
    title: Time to last byte on a fast link with jitter
    where:
      <<: [*pq, &jitter {jitter: 8.75ms, jitter_distribution: paretonormal}]
      bandwidth: 1Gbit
      rtt: 35ms
      loss: 0%
    published:
      - says: the increase is lower at 200 KiB than at 0 KiB
        where: {size: 200KiB}
        minus: {where: {size: 0}}
        percentile: 50
        below: 0
      - says: it falls to 4 to 5% at 200 KiB
        where: {size: 200KiB}
        percentile: 50
        value: 4.5
        between: [1, 8]

  figure-6:
    title: Time to last byte on steady, lossy and jittered links
    kind: cdf
    where: {<<: *pq, rtt: 35ms, size: 200KiB}
    y: ttlb
    series: [bandwidth, loss, jitter]
    published:
      - says: the curves of the steady links are near vertical
        where: {bandwidth: [1Mbit, 1Gbit], loss: 0%, jitter: 0}
        percentile: 90
        over: {percentile: 10}
        below: 1.05
      - says: the steady 1 Mbit curve is near 2,000 ms
        where: {bandwidth: 1Mbit, loss: 0%, jitter: 0}
        percentile: 50
        value: 2000
        within: 10%
      - says: the 5% loss curve reaches 0.8 near 1,000 ms
        where: {bandwidth: 1Gbit, loss: 5%, jitter: 0}
        percentile: 80
        value: 1000
        within: 25%
      - says: the jitter curve reaches 0.8 near 1,000 ms
        where: {<<: *jitter, bandwidth: 1Gbit, loss: 0%}
        percentile: 80
        value: 1000
        within: 25%
