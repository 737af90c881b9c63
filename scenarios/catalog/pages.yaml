# Made-up pages. A request starts `pause` after the last request of the line that `after` names.
three-origins:
  about: three small responses, each from a new origin that the one before it names
  requests:
    document: {origin: www, size: 1KB}
    script: {origin: cdn, size: 1KB, after: document}
    data: {origin: api, size: 1KB, after: script}

light:
  about: an article with few third parties
  requests:
    document: {origin: www, size: 14KB}
    styles: {origin: static, size: 12KB, after: document, pause: 10ms, count: 2}
    scripts: {origin: static, size: 30KB, after: document, pause: 10ms, count: 3}
    images: {origin: static, size: 25KB, after: document, pause: 20ms, count: 10}
    fonts: {origin: fonts, size: 22KB, after: styles, pause: 20ms, count: 2}
    beacon: {origin: analytics, size: 500, after: scripts, pause: 40ms, count: 2}

median:
  about: about the Web Almanac's median mobile page
  requests:
    document: {origin: www, size: 20KB}
    styles: {origin: static, size: 13KB, after: document, pause: 10ms, count: 6}
    font-styles: {origin: font-api, size: 2KB, after: document, pause: 10ms}
    scripts: {origin: static, size: 28KB, after: document, pause: 10ms, count: 12}
    libraries: {origin: libraries, size: 30KB, after: document, pause: 10ms, count: 3}
    tag-manager: {origin: tags, size: 95KB, after: document, pause: 20ms}
    images: {origin: images, size: 55KB, after: document, pause: 30ms, count: 18}
    fonts: {origin: fonts, size: 30KB, after: font-styles, pause: 20ms, count: 4}
    data: {origin: api, size: 6KB, after: scripts, pause: 60ms, count: 5}
    thumbnails: {origin: images, size: 22KB, after: data, pause: 30ms, count: 8}
    consent: {origin: consent, size: 25KB, after: tag-manager, pause: 40ms, count: 2}
    analytics: {origin: analytics, size: 50KB, after: tag-manager, pause: 40ms}
    ads: {origin: ads, size: 30KB, after: consent, pause: 50ms, count: 4}
    beacons: {origin: beacons, size: 500, after: analytics, pause: 30ms, count: 4}

third-parties:
  about: a news page whose advertisers load one another
  requests:
    document: {origin: www, size: 45KB}
    styles: {origin: static, size: 15KB, after: document, pause: 10ms, count: 4}
    scripts: {origin: static, size: 35KB, after: document, pause: 10ms, count: 12}
    images: {origin: images, size: 40KB, after: document, pause: 30ms, count: 25}
    fonts: {origin: fonts, size: 30KB, after: styles, pause: 20ms, count: 4}
    consent: {origin: consent, size: 40KB, after: document, pause: 20ms, count: 2}
    tags: {origin: tags, size: 95KB, after: consent, pause: 60ms}
    analytics: {origin: analytics, size: 25KB, after: tags, pause: 40ms, count: 3}
    beacons: {origin: beacons, size: 500, after: analytics, pause: 30ms, count: 8}
    social: {origin: social, size: 30KB, after: tags, pause: 40ms, count: 3}
    comments: {origin: comments, size: 20KB, after: scripts, pause: 80ms, count: 5}
    player: {origin: video, size: 60KB, after: scripts, pause: 80ms, count: 3}
    auction: {origin: auction, size: 90KB, after: tags, pause: 40ms}
    bids-a: {origin: bidder-a, size: 3KB, after: auction, pause: 50ms, count: 3}
    bids-b: {origin: bidder-b, size: 3KB, after: auction, pause: 50ms, count: 3}
    bids-c: {origin: bidder-c, size: 3KB, after: auction, pause: 50ms, count: 3}
    bids-d: {origin: bidder-d, size: 3KB, after: auction, pause: 50ms, count: 3}
    sync-a: {origin: sync-a, size: 500, after: bids-a, pause: 10ms, count: 2}
    sync-b: {origin: sync-b, size: 500, after: sync-a, pause: 10ms, count: 2}
    ad-server: {origin: ad-server, size: 20KB, after: bids-d, pause: 30ms, count: 3}
    creatives: {origin: creatives, size: 45KB, after: ad-server, pause: 40ms, count: 6}
    verifier: {origin: verifier, size: 30KB, after: ad-server, pause: 40ms, count: 2}
    views: {origin: views, size: 500, after: verifier, pause: 30ms, count: 4}
