# Each key type is also a chain: a leaf and one intermediate with keys of that type.
web-today:
  about: as large as the web's median chain (draft-ietf-tls-cert-abridge)
  key: rsa2048
  size: 4032
  padding: web
mldsa44-web:
  about: ML-DSA-44 throughout, with the two SCTs that browsers ask for
  key: mldsa44
  scts: 2
mldsa44-leaf:
  about: the same, for a client that already has the intermediate
  key: mldsa44
  scts: 2
  intermediates: 0

# A stand-in's size adds up its keys, its signatures and the rest of its certificates, which is taken
# from the ML-DSA-44 chain of the same shape. With a P-256 leaf, the size also includes the real
# algorithm's handshake signature, less the 71 bytes of the P-256 signature that is really sent.
mtc-landmark:
  about: Merkle Tree Certificate, ML-DSA-44 key, 736-byte proof (IETF PLANTS draft)
  key: mldsa44
  issuer_key: p256
  intermediates: 0
  size: 2363  # 1312 + 736 + 315
  padding: keys
mtc-standalone:
  about: the same with a 384-byte proof and two ML-DSA-44 cosignatures
  key: mldsa44
  issuer_key: p256
  intermediates: 0
  size: 6851  # 1312 + 384 + 2 * 2420 + 315
  padding: keys
fndsa512:
  about: FN-DSA (Falcon-512), 897-byte keys, 666-byte signatures (liboqs)
  key: p256
  size: 4305  # 2 * 897 + 3 * 666 + 584 - 71
  padding: keys
fndsa512-web:
  about: the same with two SCTs
  key: p256
  size: 5763  # 2 * 897 + 5 * 666 + 710 - 71
  padding: keys
slhdsa128s:
  about: SLH-DSA-128s, 32-byte keys, 7,856-byte signatures
  key: p256
  size: 24145  # 2 * 32 + 3 * 7856 + 584 - 71
  padding: keys
