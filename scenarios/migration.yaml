title: What will post-quantum TLS cost the web's visitors?
description: >
  Today's TLS, hybrid key exchange, an ML-DSA-44 chain with two SCTs, and that chain with a larger
  initial window. Every config meets the same visits, each with its own network and response size.
  To use your own visits, add --set population=access.csv.

population: web
samples: 4000
precision: 2%
timeout: 30s

configs:
  today: {group: x25519, chain: web-today}
  hybrid: {group: X25519MLKEM768, chain: web-today}
  mldsa44: {group: X25519MLKEM768, chain: mldsa44-web}
  mldsa44+initcwnd20: {group: X25519MLKEM768, chain: mldsa44-web, initcwnd: 20}
