/* RSA, the NIST curves, ML-KEM and ML-DSA, through the EVP interface that s2n-tls uses. */
#include <openssl/experimental/kem_deterministic_api.h>
#include <openssl/rsa.h>
#include <string.h>

#include "speed/algorithms.h"

enum {
    ML_KEM_KEY_SEED = 64,
    ML_KEM_COINS = 32,
    ML_DSA_SEED = 32
};

static size_t *with_room(struct output *output) {
    output->size = sizeof output->bytes;
    return &output->size;
}

static bool generate(struct subject *subject) {
    EVP_PKEY *key = NULL;
    bool made = EVP_PKEY_keygen(subject->generator, &key);
    EVP_PKEY_free(key);
    return made;
}

/* Takes ownership of the key. */
static bool adopt(struct subject *subject, EVP_PKEY *key) {
    EVP_PKEY_free(subject->key);
    EVP_PKEY_CTX_free(subject->user);
    subject->key = key;
    subject->user = key ? EVP_PKEY_CTX_new(key, NULL) : NULL;
    return subject->user != NULL;
}

static bool prepare_key(struct subject *subject) {
    EVP_PKEY *key = NULL;
    return EVP_PKEY_keygen(subject->generator, &key) && adopt(subject, key);
}

static bool export_public_key(const struct subject *subject, struct output *output) {
    return EVP_PKEY_get_raw_public_key(subject->key, output->bytes, with_room(output));
}

/* TLS 1.3 signs with RSA only as PSS. */
static bool begin(typeof(EVP_DigestSignInit) *start, EVP_MD_CTX *context,
                  const struct subject *subject) {
    const struct algorithm *algorithm = subject->algorithm;
    EVP_PKEY_CTX *key_context;
    EVP_MD_CTX_init(context);
    return start(context, &key_context, algorithm->digest ? algorithm->digest() : NULL, NULL,
                 subject->key) &&
           (algorithm->kind != &rsa_kind ||
            (EVP_PKEY_CTX_set_rsa_padding(key_context, RSA_PKCS1_PSS_PADDING) &&
             EVP_PKEY_CTX_set_rsa_pss_saltlen(key_context, RSA_PSS_SALTLEN_DIGEST)));
}

static bool sign_message(const struct subject *subject, uint64_t message,
                         struct output *signature) {
    __attribute__((cleanup(EVP_MD_CTX_cleanup))) EVP_MD_CTX context;
    return begin(EVP_DigestSignInit, &context, subject) &&
           EVP_DigestSign(&context, signature->bytes, with_room(signature),
                          (const uint8_t *)&message, sizeof message);
}

static bool verify_message(const struct subject *subject, uint64_t message,
                           const struct output *signature) {
    __attribute__((cleanup(EVP_MD_CTX_cleanup))) EVP_MD_CTX context;
    return begin(EVP_DigestVerifyInit, &context, subject) &&
           EVP_DigestVerify(&context, signature->bytes, signature->size, (const uint8_t *)&message,
                            sizeof message);
}

static bool sign(struct subject *subject) {
    return sign_message(subject, subject->serial, &subject->scratch);
}

static bool verify(struct subject *subject) {
    uint64_t message = subject->serial % PREPARED_COUNT;
    return verify_message(subject, message, &subject->prepared[message]);
}

static bool prepare_signer(struct subject *subject) {
    return prepare_key(subject) && subject_prepare_with(subject, sign);
}

const struct kind rsa_kind = {
    .family = OTHER,
    .key_type = EVP_PKEY_RSA,
    .set_parameter = EVP_PKEY_CTX_set_rsa_keygen_bits,
    .prepare = prepare_signer,
    .operations = {{"sign", .run = sign}, {"verify", .run = verify}},
};

static bool derive(struct subject *subject) {
    return EVP_PKEY_derive(subject->user, subject->scratch.bytes, with_room(&subject->scratch));
}

static bool prepare_signer_and_peer(struct subject *subject) {
    EVP_PKEY *peer = NULL;
    bool prepared = prepare_signer(subject) && EVP_PKEY_keygen(subject->generator, &peer) &&
                    EVP_PKEY_derive_init(subject->user) &&
                    EVP_PKEY_derive_set_peer(subject->user, peer);
    EVP_PKEY_free(peer);
    return prepared;
}

const struct kind nist_curve_kind = {
    .family = OTHER,
    .key_type = EVP_PKEY_EC,
    .set_parameter = EVP_PKEY_CTX_set_ec_paramgen_curve_nid,
    .prepare = prepare_signer_and_peer,
    .operations = {{"keygen", .run = generate},
                   {"derive", .run = derive},
                   {"sign", .run = sign},
                   {"verify", .run = verify}},
};

/* ML-DSA signatures are randomized and cannot be compared. So each code path verifies the previous
 * path's signature, and its own. */
static bool compute_signature(struct subject *subject, const uint8_t seed[SEED_SIZE],
                              struct outcome *outcome) {
    struct output *signature = &outcome->handed_on;
    uint64_t message;
    memcpy(&message, seed + ML_DSA_SEED, sizeof message);
    int level = subject->algorithm->parameter;
    return adopt(subject, EVP_PKEY_pqdsa_new_raw_private_key(level, seed, ML_DSA_SEED)) &&
           export_public_key(subject, &outcome->alike[0]) &&
           (signature->size == 0 || verify_message(subject, message, signature)) &&
           sign_message(subject, message, signature) &&
           verify_message(subject, message, signature) &&
           !verify_message(subject, message + 1, signature);
}

/* ML-DSA signs by rejection sampling, so its time takes hundreds of calls to average out. */
const struct kind ml_dsa_kind = {
    .family = LATTICE,
    .key_type = EVP_PKEY_PQDSA,
    .set_parameter = EVP_PKEY_CTX_pqdsa_set_params,
    .prepare = prepare_signer,
    .compute = compute_signature,
    .operations = {{"keygen", .run = generate},
                   {"sign", sign, .fewest_calls = 320},
                   {"verify", .run = verify}},
};

static bool encapsulate(struct subject *subject) {
    struct output *ciphertext = &subject->scratch, secret;
    return EVP_PKEY_encapsulate(subject->user, ciphertext->bytes, with_room(ciphertext),
                                secret.bytes, with_room(&secret));
}

static bool recover(struct subject *subject, const struct output *ciphertext,
                    struct output *secret) {
    return EVP_PKEY_decapsulate(subject->user, secret->bytes, with_room(secret), ciphertext->bytes,
                                ciphertext->size);
}

static bool decapsulate(struct subject *subject) {
    return recover(subject, &subject->prepared[subject->serial % PREPARED_COUNT],
                   &subject->scratch);
}

static bool prepare_ciphertexts(struct subject *subject) {
    return prepare_key(subject) && subject_prepare_with(subject, encapsulate);
}

static bool compute_secret(struct subject *subject, const uint8_t seed[SEED_SIZE],
                           struct outcome *outcome) {
    struct output *ciphertext = &outcome->alike[1], *secret = &outcome->alike[2];
    EVP_PKEY *key = NULL;
    return EVP_PKEY_keygen_deterministic(subject->generator, &key, seed,
                                         &(size_t){ML_KEM_KEY_SEED}) &&
           adopt(subject, key) && export_public_key(subject, &outcome->alike[0]) &&
           EVP_PKEY_encapsulate_deterministic(
               subject->user, ciphertext->bytes, with_room(ciphertext), secret->bytes,
               with_room(secret), seed + ML_KEM_KEY_SEED, &(size_t){ML_KEM_COINS}) &&
           recover(subject, ciphertext, &subject->scratch) &&
           memcmp(secret->bytes, subject->scratch.bytes, secret->size) == 0;
}

const struct kind ml_kem_kind = {
    .family = LATTICE,
    .key_type = EVP_PKEY_KEM,
    .set_parameter = EVP_PKEY_CTX_kem_set_params,
    .prepare = prepare_ciphertexts,
    .compute = compute_secret,
    .operations = {{"keygen", .run = generate},
                   {"encapsulate", .run = encapsulate},
                   {"decapsulate", .run = decapsulate}},
};
