/* What is timed. Algorithms of one kind share their operations, and differ by a parameter. */
#pragma once

#include <openssl/evp.h>

#include "speed/paths.h"

enum {
    SEED_SIZE = 96,
    PREPARED_COUNT = 64, /* so that a branch predictor cannot learn one input */
    LARGEST_OUTPUT = 8192,
};

struct output {
    uint8_t bytes[LARGEST_OUTPUT];
    size_t size;
};

/* An algorithm with its keys, ready to be timed. */
struct subject {
    const struct algorithm *algorithm;
    uint64_t serial; /* counts the calls, and is the message that is signed */
    struct output prepared[PREPARED_COUNT]; /* signatures of their own index, or ciphertexts */
    struct output scratch;

    uint8_t private_key[ED25519_PRIVATE_KEY_LEN];
    uint8_t public_key[ED25519_PUBLIC_KEY_LEN];

    EVP_PKEY *key;
    EVP_PKEY_CTX *generator;
    EVP_PKEY_CTX *user; /* derives or encapsulates with `key` */
};

struct operation {
    const char *name;
    bool (*run)(struct subject *subject);
    long fewest_calls; /* per batch, for an operation whose time varies between calls */
};

/* What one code path computes from a seed. `handed_on` is empty for the first path, and each later
 * path gets it from the path before. */
struct outcome {
    struct output alike[3];  /* must come out the same on every path */
    struct output handed_on; /* a randomized signature, for the next path to verify */
};

struct kind {
    enum family family;
    int key_type; /* EVP_PKEY_*; key generation uses it with `set_parameter` */
    int (*set_parameter)(EVP_PKEY_CTX *generator, int parameter);
    bool (*prepare)(struct subject *subject);
    /* Computes from a seed, so that code paths can be compared. NULL for a kind with one path. */
    bool (*compute)(struct subject *subject, const uint8_t seed[SEED_SIZE],
                    struct outcome *outcome);
    struct operation operations[5];
};

struct algorithm {
    const char *name;
    const struct kind *kind;
    int parameter;
    const EVP_MD *(*digest)(void);
};

extern const struct kind x25519_kind, ed25519_kind, nist_curve_kind, rsa_kind, ml_kem_kind,
    ml_dsa_kind;
/* The last entry has a NULL name. */
extern const struct algorithm algorithms[];

struct subject *subject_new(const struct algorithm *algorithm);
void subject_free(struct subject *subject);
/* Fills `prepared` with what `produce` leaves in `scratch`. */
bool subject_prepare_with(struct subject *subject, bool (*produce)(struct subject *subject));
