title: Forty sizes on three loss-free links
samples: 60
catalog:
  networks:
    fast: {bandwidth: 1Gbit, rtt: 35ms}
    fibre: {bandwidth: 100Mbit, rtt: 20ms}
grid:
  group: x25519
  chain: rsa2048
  network: [fast, fibre, lte]
  size:  # in equal steps of a logarithm
    [1KB, 1.2KB, 1.4KB, 1.7KB, 2KB, 2.4KB, 2.9KB, 3.5KB, 4.1KB, 4.9KB,
     5.9KB, 7KB, 8.4KB, 10KB, 12KB, 14KB, 17KB, 20KB, 24KB, 29KB,
     35KB, 41KB, 49KB, 59KB, 70KB, 84KB, 100KB, 120KB, 140KB, 170KB,
     200KB, 240KB, 290KB, 350KB, 410KB, 490KB, 590KB, 700KB, 840KB, 1MB]
