title: Chromium against lastbyte's own client
description: >
  One response under two clients. It needs --allow-exec, `chromium` on the PATH, and user
  namespaces. A new Chromium starts for each sample, one at a time.

samples: 15

configs:
  lastbyte: {hello: browser}
  chromium:
    client: python3 chromium_client.py {url} {address} {root} {directory}

grid:
  group: X25519MLKEM768
  chain: [p256, mldsa44-web]
  protocol: h2
  network: 4g
  size: 8KB
