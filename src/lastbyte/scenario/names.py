"""The other names that people use for our groups, keys and values, and hints for unknown ones."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

# In each row, every name means the same thing as the first.
_SYNONYMS = [
    "x25519 curve25519 0x001d",
    "x448 curve448 0x001e",
    "secp256r1 p256 prime256v1 nistp256 ec256 ecdsa-p256 ecdsa_secp256r1_sha256 0x0017",
    "secp384r1 p384 nistp384 ec384 ecdsa-p384 ecdsa_secp384r1_sha384 0x0018",
    "secp521r1 p521 nistp521 0x0019",
    "MLKEM512 0x0200",
    "MLKEM768 0x0201",
    "MLKEM1024 0x0202",
    "SecP256r1MLKEM768 mlkem768secp256r1 mlkem768p256 mlkem768nistp256 0x11eb",
    "X25519MLKEM768 mlkem768x25519 0x11ec",
    "SecP384r1MLKEM1024 mlkem1024secp384r1 mlkem1024p384 mlkem1024nistp384 0x11ed",
    "mldsa44 id-ml-dsa-44 0x0904",
    "mldsa65 id-ml-dsa-65 0x0905",
    "mldsa87 id-ml-dsa-87 0x0906",
    "slhdsa128s slh-dsa-sha2-128s slh-dsa-shake-128s",
    *(f"rsa{bits} rsa:{bits}" for bits in (2048, 3072, 4096)),
    "TLS_AES_128_GCM_SHA256 0x1301",
    "TLS_AES_256_GCM_SHA384 0x1302",
    "TLS_CHACHA20_POLY1305_SHA256 0x1303",
    "s2n s2n-tls",
    "zstd zstandard",
    "brotli br",
]
# Names that are close to one of ours, or ambiguous. They get a hint, but are not accepted.
_HINTS = {
    r"(x25519|curve25519)kyber768.*|kyber768x25519|0x6399|xwing": "X25519MLKEM768",
    r"(secp256r1|p256)(kyber|mlkem)768.*|0x639a": "SecP256r1MLKEM768",
    r"(secp384r1|p384)(kyber|mlkem)1024.*": "SecP384r1MLKEM1024",
    **{f"(crystals)?kyber{size}": f"MLKEM{size}" for size in (512, 768, 1024)},
    r"(x25519)?hqc128": "hqc-1",
    r"(x25519)?hqc192": "hqc-3",
    r"(crystals)?dilithium2?|mldsa": "mldsa44",
    r"(crystals)?dilithium3": "mldsa65",
    r"(crystals)?dilithium5": "mldsa87",
    r"falcon(padded)?(512)?": "fndsa512",
    r"sphincs(\+|plus)?((sha2|sha256|shake)?128s.*)?": "slhdsa128s",
    r"rsa": "rsa2048",
    r"ec|ecdsa": "p256",
    r"delay|latency|ping": "rtt",
    r"rate|bw|downlink|throughput": "bandwidth",
    r"limit|buffer|qlen": "queue",
    r"drop|plr|packetloss": "loss",
    r"distribution": "jitter_distribution",
    r"cwnd|iw|icw": "initcwnd",
    r"congctl|cc": "congestion",
    r"kem|kex|curves?": "group",
    r"cert|certificate|sigalg": "chain",
    r"gzip|deflate": "zlib",
}
_DIFFERENCES = {
    **dict.fromkeys(("fndsa512", "slhdsa128s"), " It is a whole stand-in chain, not a key type."),
    "rtt": " It is the round trip: twice the delay of each direction.",
    "queue": " Unlike netem's limit, it does not count packets that only wait out the delay.",
}
_POST_QUANTUM = re.compile(
    r"kem|kyber|hqc|frodo|bike|ntru|mceliece|wing|(ml|fn|slh)dsa|dilith|falcon"
)
_CLASSICAL = re.compile(r"25519|x448|p(256|384|521)|ffdhe|rsa")


def fold(name: str) -> str:
    """A name without its case and separators: ML-DSA-44 and mldsa44 fold alike."""
    return re.sub(r"[-_\s]", "", name).lower()


def synonyms(name: str) -> list[str]:
    """Every name for the same thing, the usual one first. A code point may be in decimal."""
    folded = fold(name)
    if re.fullmatch(r"0x[0-9a-f]{1,4}|[1-9][0-9]{1,4}", folded):
        folded = f"{int(folded, 0):#06x}"
    return _SYNONYMS_OF.get(folded, [name])


_SYNONYMS_OF = {fold(name): row.split() for row in _SYNONYMS for name in row.split()}


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the likeliest choice, then all of them."""
    by_fold = {fold(choice): choice for choice in choices}
    folded = fold(synonyms(word)[0])
    hinted = [ours for theirs, ours in _HINTS.items() if re.fullmatch(theirs, folded)]
    alike = [choice for choice in by_fold if _may_mean(folded, choice)]
    # Suggest a post-quantum name even if it is not a choice here: another stack or key may take it.
    found = [ours for ours in hinted if fold(ours) in by_fold or _POST_QUANTUM.search(fold(ours))]
    found += [by_fold[each] for each in get_close_matches(folded, alike, n=1)]
    guess = f"; did you mean {found[0]}?{_DIFFERENCES.get(found[0], '')}" if found else "."
    return f"{guess} Accepted: {', '.join(by_fold.values()) or 'none'}"


def _may_mean(word: str, choice: str) -> bool:
    """Never suggest a classical name for a post-quantum word, or a pure PQ name for a hybrid."""
    if _POST_QUANTUM.search(choice):
        return bool(_CLASSICAL.search(choice) or not _CLASSICAL.search(word))
    if _CLASSICAL.search(choice):
        return not _POST_QUANTUM.search(word) and len(word) <= len(choice) + 2
    return True
