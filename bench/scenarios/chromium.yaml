samples: 5

configs:
  classical: {chain: rsa2048}
  mldsa44: {chain: mldsa44-web}

x-shared: &shared {group: X25519MLKEM768, hello: browser, network: 4g}
grid:
  - {<<: *shared, protocol: h2, page: [three-origins, light, median, third-parties]}
  - {<<: *shared, protocol: h1, page: light}
