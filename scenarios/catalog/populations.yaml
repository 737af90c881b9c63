web:
  about: visits to a public web site; partly guessed, so prefer your own log
  # The links are WebPageTest's (networks.yaml). Their shares are a guess.
  network: &networks {fios: 25, cable: 25, lte: 35, 4g: 10, 3g: 5}
  # A guess: most visits lose nothing, and a few are on a poor radio link.
  loss: &losses {0%: 80, 0.5%: 15, 2%: 5}
  # p50 and p84.2 are the bytes of a new QUIC connection to Cloudflare: 7.8 kB at the median, and
  # over 100 kB for 15.8% ("A look at the latest post-quantum signature standardization
  # candidates", November 2024). They are quoted at second hand, and count the handshake too, so
  # they overstate small responses. The other percentiles are guesses.
  size: {p5: 300, p25: 2KB, p50: 7.8KB, p84.2: 100KB, p95: 400KB, p99: 1MB}
web-networks:
  about: the links of `web` without its sizes, for pages
  network: *networks
  loss: *losses
