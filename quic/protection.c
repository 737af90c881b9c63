#include "quic/protection.h"

#include <openssl/aead.h>
#include <openssl/aes.h>
#include <openssl/chacha.h>
#include <openssl/digest.h>
#include <openssl/hkdf.h>
#include <string.h>

#include "common/require.h"
#include "quic/resends.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the library fixes the callbacks' types */

#define IV_SIZE 12
#define TAG_SIZE 16
#define LARGEST_KEY 32

struct suite {
    const char *name;
    const EVP_AEAD *(*aead)(void);
    const EVP_MD *(*hash)(void);
    bool is_chacha;
};

static const struct suite suites[] = {
    {"TLS_AES_128_GCM_SHA256", EVP_aead_aes_128_gcm, EVP_sha256, false},
    {"TLS_AES_256_GCM_SHA384", EVP_aead_aes_256_gcm, EVP_sha384, false},
    {"TLS_CHACHA20_POLY1305_SHA256", EVP_aead_chacha20_poly1305, EVP_sha256, true},
};
static const struct suite *const initial_suite = &suites[0];

union header_key {
    AES_KEY aes;
    uint8_t chacha[LARGEST_KEY];
};

struct keys {
    ngtcp2_crypto_aead_ctx payload;
    ngtcp2_crypto_cipher_ctx header;
    uint8_t iv[IV_SIZE];
};

static void require_crypto(bool succeeded) {
    if (!succeeded) {
        errx(EXIT_FAILURE, "cannot derive QUIC's keys");
    }
}

/* HKDF-Expand-Label with no context. A secret is as long as the suite's hash. */
static void expand(const struct suite *suite, const uint8_t *secret, const char *label,
                   uint8_t *result, size_t size) {
    uint8_t info[32] = {0, size};
    info[2] = stpcpy(stpcpy((char *)info + 3, "tls13 "), label) - ((char *)info + 3);
    const EVP_MD *hash = suite->hash();
    require_crypto(HKDF_expand(result, size, hash, secret, EVP_MD_size(hash), info, info[2] + 4));
}

static ngtcp2_crypto_aead_ctx payload_key(const struct suite *suite, const uint8_t *key) {
    const EVP_AEAD *aead = suite->aead();
    return (ngtcp2_crypto_aead_ctx){
        require_memory(EVP_AEAD_CTX_new(aead, key, EVP_AEAD_key_length(aead), TAG_SIZE))};
}

static ngtcp2_crypto_aead_ctx derive_payload_key(const struct suite *suite, const uint8_t *secret,
                                                 uint8_t *iv) {
    uint8_t key[LARGEST_KEY];
    expand(suite, secret, "quic key", key, EVP_AEAD_key_length(suite->aead()));
    expand(suite, secret, "quic iv", iv, IV_SIZE);
    return payload_key(suite, key);
}

static ngtcp2_crypto_cipher_ctx derive_header_key(const struct suite *suite,
                                                  const uint8_t *secret) {
    union header_key *result = require_memory(malloc(sizeof *result));
    uint8_t key[LARGEST_KEY];
    size_t size = EVP_AEAD_key_length(suite->aead());
    expand(suite, secret, "quic hp", suite->is_chacha ? result->chacha : key, size);
    require_crypto(suite->is_chacha || AES_set_encrypt_key(key, 8 * size, &result->aes) == 0);
    return (ngtcp2_crypto_cipher_ctx){result};
}

static struct keys derive_keys(const struct suite *suite, const uint8_t *secret) {
    struct keys keys = {.header = derive_header_key(suite, secret)};
    keys.payload = derive_payload_key(suite, secret, keys.iv);
    return keys;
}

static ngtcp2_crypto_ctx describe(const struct suite *suite) {
    /* The lowest limits of RFC 9001, section 6.6, which hold for all three suites. */
    return (ngtcp2_crypto_ctx){.aead = {(void *)suite, TAG_SIZE},
                               .hp = {(void *)suite},
                               .max_encryption = UINT64_C(1) << 23,
                               .max_decryption_failure = UINT64_C(1) << 36};
}

static const struct suite *suite_of(ngtcp2_conn *connection) {
    return ngtcp2_conn_get_crypto_ctx(connection)->aead.native_handle;
}

void protection_begin(ngtcp2_conn *connection, const char *cipher) {
    ngtcp2_crypto_ctx context = describe(initial_suite);
    ngtcp2_conn_set_initial_crypto_ctx(connection, &context);
    if (!ngtcp2_conn_is_server(connection)) {
        ngtcp2_crypto_aead_ctx key = payload_key(initial_suite, (uint8_t *)NGTCP2_RETRY_KEY_V1);
        ngtcp2_conn_set_retry_aead(connection, &context.aead, &key);
    }
    for (size_t index = 0; index < sizeof suites / sizeof *suites; index++) {
        if (strcasecmp(suites[index].name, cipher) == 0) {
            context = describe(&suites[index]);
            ngtcp2_conn_set_crypto_ctx(connection, &context);
            return;
        }
    }
    errx(EXIT_USAGE, "QUIC has no suite %s", cipher);
}

static struct keys derive_initial_keys(const uint8_t *initial_secret, bool is_servers) {
    uint8_t secret[32];
    expand(initial_suite, initial_secret, is_servers ? "server in" : "client in", secret, 32);
    return derive_keys(initial_suite, secret);
}

void protection_use_initial_keys(ngtcp2_conn *connection, const ngtcp2_cid *id) {
    static const uint8_t salt[] = {0x38, 0x76, 0x2c, 0xf7, 0xf5, 0x59, 0x34, 0xb3, 0x4d, 0x17,
                                   0x9a, 0xe6, 0xa4, 0xc8, 0x0c, 0xad, 0xcc, 0xbb, 0x7f, 0x0a};
    uint8_t secret[EVP_MAX_MD_SIZE];
    size_t size;
    require_crypto(
        HKDF_extract(secret, &size, EVP_sha256(), id->data, id->datalen, salt, sizeof salt));
    bool is_server = ngtcp2_conn_is_server(connection);
    struct keys in = derive_initial_keys(secret, !is_server);
    struct keys out = derive_initial_keys(secret, is_server);
    require_crypto(ngtcp2_conn_install_initial_key(connection, &in.payload, in.iv, &in.header,
                                                   &out.payload, out.iv, &out.header,
                                                   IV_SIZE) == 0);
}

bool protection_use_secret(ngtcp2_conn *connection, ngtcp2_encryption_level level, bool to_send,
                           const uint8_t *secret, size_t size) {
    if (size != EVP_MD_size(suite_of(connection)->hash())) {
        return false;
    }
    struct keys keys = derive_keys(suite_of(connection), secret);
    int result = level == NGTCP2_ENCRYPTION_LEVEL_HANDSHAKE
                     ? (to_send ? ngtcp2_conn_install_tx_handshake_key
                                : ngtcp2_conn_install_rx_handshake_key)(
                           connection, &keys.payload, keys.iv, IV_SIZE, &keys.header)
                     : (to_send ? ngtcp2_conn_install_tx_key : ngtcp2_conn_install_rx_key)(
                           connection, secret, size, &keys.payload, keys.iv, IV_SIZE, &keys.header);
    require_crypto(result == 0);
    return true;
}

static int update_keys(ngtcp2_conn *connection, uint8_t *in_secret, uint8_t *out_secret,
                       ngtcp2_crypto_aead_ctx *in_key, uint8_t *in_iv,
                       ngtcp2_crypto_aead_ctx *out_key, uint8_t *out_iv,
                       const uint8_t *old_in_secret, const uint8_t *old_out_secret, size_t size,
                       void *owner) {
    const struct suite *suite = suite_of(connection);
    expand(suite, old_in_secret, "quic ku", in_secret, size);
    expand(suite, old_out_secret, "quic ku", out_secret, size);
    *in_key = derive_payload_key(suite, in_secret, in_iv);
    *out_key = derive_payload_key(suite, out_secret, out_iv);
    return 0;
}

static int seal(uint8_t *result, const ngtcp2_crypto_aead *aead, const ngtcp2_crypto_aead_ctx *key,
                const uint8_t *text, size_t size, const uint8_t *nonce, size_t nonce_size,
                const uint8_t *header, size_t header_size) {
    size_t written;
    resends_note_packet(header[0], text, size);
    return EVP_AEAD_CTX_seal(key->native_handle, result, &written, size + TAG_SIZE, nonce,
                             nonce_size, text, size, header, header_size)
               ? 0
               : NGTCP2_ERR_CALLBACK_FAILURE;
}

static int unseal(uint8_t *result, const ngtcp2_crypto_aead *aead,
                  const ngtcp2_crypto_aead_ctx *key, const uint8_t *text, size_t size,
                  const uint8_t *nonce, size_t nonce_size, const uint8_t *header,
                  size_t header_size) {
    size_t written;
    return size >= TAG_SIZE &&
                   EVP_AEAD_CTX_open(key->native_handle, result, &written, size - TAG_SIZE, nonce,
                                     nonce_size, text, size, header, header_size)
               ? 0
               : NGTCP2_ERR_DECRYPT;
}

static int make_mask(uint8_t *mask, const ngtcp2_crypto_cipher *cipher,
                     const ngtcp2_crypto_cipher_ctx *context, const uint8_t *sample) {
    const struct suite *suite = cipher->native_handle;
    const union header_key *key = context->native_handle;
    if (suite->is_chacha) {
        static const uint8_t zeros[NGTCP2_HP_MASKLEN];
        uint32_t counter;
        memcpy(&counter, sample, sizeof counter);
        CRYPTO_chacha_20(mask, zeros, sizeof zeros, key->chacha, sample + 4, le32toh(counter));
    } else {
        AES_encrypt(sample, mask, &key->aes);
    }
    return 0;
}

static void free_payload_key(ngtcp2_conn *connection, ngtcp2_crypto_aead_ctx *key, void *owner) {
    EVP_AEAD_CTX_free(key->native_handle);
}

static void free_header_key(ngtcp2_conn *connection, ngtcp2_crypto_cipher_ctx *key, void *owner) {
    free(key->native_handle);
}

void protection_set_callbacks(ngtcp2_callbacks *callbacks) {
    callbacks->encrypt = seal;
    callbacks->decrypt = unseal;
    callbacks->hp_mask = make_mask;
    callbacks->update_key = update_keys;
    callbacks->delete_crypto_aead_ctx = free_payload_key;
    callbacks->delete_crypto_cipher_ctx = free_header_key;
}

size_t protection_write_retry(uint8_t *packet, size_t capacity, const ngtcp2_pkt_hd *initial,
                              const ngtcp2_cid *new_id, const uint8_t *token, size_t token_size) {
    ngtcp2_crypto_aead aead = describe(initial_suite).aead;
    ngtcp2_crypto_aead_ctx key = payload_key(initial_suite, (uint8_t *)NGTCP2_RETRY_KEY_V1);
    ngtcp2_ssize size =
        ngtcp2_pkt_write_retry(packet, capacity, initial->version, &initial->scid, new_id,
                               &initial->dcid, token, token_size, seal, &aead, &key);
    EVP_AEAD_CTX_free(key.native_handle);
    require_crypto(size > 0);
    return size;
}
