/* The operations of X25519 and Ed25519, on the code path that path_enter() selected. */
#include "speed/algorithms.h"

static bool generate(struct subject *subject) {
    curve25519->generate(subject->scratch.bytes, subject->private_key);
    return true;
}

static bool derive(struct subject *subject) {
    const struct output *peer = &subject->prepared[subject->serial % PREPARED_COUNT];
    return curve25519->derive(subject->scratch.bytes, subject->private_key, peer->bytes);
}

static bool generate_and_derive(struct subject *subject) {
    return generate(subject) && derive(subject);
}

static bool prepare_peers(struct subject *subject) {
    return subject_prepare_with(subject, generate);
}

static bool compute_secret(struct subject *subject, const uint8_t seed[SEED_SIZE],
                           struct outcome *outcome) {
    (void)subject;
    const uint8_t *private_key = seed, *peer = seed + X25519_PRIVATE_KEY_LEN;
    curve25519->public_from_private(outcome->alike[0].bytes, private_key);
    return curve25519->derive(outcome->alike[1].bytes, private_key, peer);
}

const struct kind x25519_kind = {
    .family = CURVE25519,
    .prepare = prepare_peers,
    .compute = compute_secret,
    .operations = {{"keygen", .run = generate},
                   {"derive", .run = derive},
                   {"keygen+derive", .run = generate_and_derive}},
};

static bool generate_signer(struct subject *subject) {
    uint8_t *unused = subject->scratch.bytes;
    curve25519->generate_signer(unused, unused + ED25519_PUBLIC_KEY_LEN);
    return true;
}

static bool sign(struct subject *subject) {
    return curve25519->sign(subject->scratch.bytes, (const uint8_t *)&subject->serial,
                            sizeof subject->serial, subject->private_key);
}

static bool verify(struct subject *subject) {
    uint64_t message = subject->serial % PREPARED_COUNT;
    return curve25519->verify((const uint8_t *)&message, sizeof message,
                              subject->prepared[message].bytes, subject->public_key);
}

static bool prepare_signer(struct subject *subject) {
    curve25519->generate_signer(subject->public_key, subject->private_key);
    return subject_prepare_with(subject, sign);
}

static bool compute_signature(struct subject *subject, const uint8_t seed[SEED_SIZE],
                              struct outcome *outcome) {
    uint8_t *public_key = outcome->alike[0].bytes, *signature = outcome->alike[1].bytes;
    curve25519->signer_from_seed(public_key, subject->private_key, seed);
    return curve25519->sign(signature, seed, SEED_SIZE, subject->private_key) &&
           curve25519->verify(seed, SEED_SIZE, signature, public_key) &&
           !curve25519->verify(seed, SEED_SIZE - 1, signature, public_key);
}

const struct kind ed25519_kind = {
    .family = CURVE25519,
    .prepare = prepare_signer,
    .compute = compute_signature,
    .operations = {{"keygen", .run = generate_signer},
                   {"sign", .run = sign},
                   {"verify", .run = verify}},
};
