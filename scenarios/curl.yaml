title: curl against lastbyte's own client
description: >
  The same server, chains and link under two clients. It needs --allow-exec, and on the PATH a curl
  that is built on OpenSSL 3.5 or later.

samples: 100
precision: 0.5%

configs:
  lastbyte: {}
  curl:
    client: >
      curl --disable --silent --show-error --fail --noproxy * --output /dev/null --cacert {root}
      --curves {group} --resolve {host}:{port}:{address} {url} --write-out
      '{"tcp_s": %{time_connect}, "handshake_s": %{time_appconnect},
      "ttfb_s": %{time_starttransfer}, "ttlb_s": %{time_total}}'

grid:
  group: X25519MLKEM768
  chain: [p256, mldsa44]
  protocol: [h1, h2]
  rtt: 100ms
  size: 50KiB
