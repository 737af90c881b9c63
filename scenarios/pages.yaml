title: What do post-quantum certificates cost a whole page?
description: >
  Three made-up pages over HTTP/2, with a browser's hello. A round trip that is lost in the
  handshake is paid again by each origin that the page must wait for. One long transfer ends the
  median page, and there the replay understates what ML-DSA costs Chromium (docs/pages.md). To
  measure your own page, record it in a browser and add --set page=FILE.har.

samples: 40

configs:
  today: {group: X25519MLKEM768, chain: web-today}
  mldsa44: {group: X25519MLKEM768, chain: mldsa44-web}
  mtc-landmark: {group: X25519MLKEM768, chain: mtc-landmark}

grid:
  page: [light, median, third-parties]
  network: [lte, 4g]
  protocol: h2
  hello: browser
