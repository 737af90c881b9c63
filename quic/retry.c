#include "quic/retry.h"

#include <openssl/hmac.h>
#include <openssl/mem.h>
#include <openssl/rand.h>
#include <string.h>

#include "common/require.h"
#include "quic/protection.h"

#define TAG_SIZE 32

/* A Retry token is this HMAC, followed by the original Destination Connection ID. */
static void make_tag(uint8_t *tag, const ngtcp2_cid *original_id, const ngtcp2_cid *new_id,
                     const void *peer, size_t peer_size) {
    static uint8_t key[32];
    static bool has_key;
    has_key = has_key || RAND_bytes(key, sizeof key);
    uint8_t text[2 * NGTCP2_MAX_CIDLEN + sizeof(struct sockaddr_storage)];
    uint8_t *end = mempcpy(text, original_id->data, original_id->datalen);
    end = mempcpy(end, new_id->data, new_id->datalen);
    end = mempcpy(end, peer, peer_size);
    require_memory(HMAC(EVP_sha256(), key, sizeof key, text, end - text, tag, NULL));
}

size_t retry_write(uint8_t *datagram, const ngtcp2_pkt_hd *initial, const void *peer,
                   size_t peer_size) {
    const ngtcp2_cid *original_id = &initial->dcid;
    ngtcp2_cid new_id = random_id(SERVER_ID_SIZE);
    uint8_t token[TAG_SIZE + NGTCP2_MAX_CIDLEN];
    make_tag(token, original_id, &new_id, peer, peer_size);
    memcpy(token + TAG_SIZE, original_id->data, original_id->datalen);
    return protection_write_retry(datagram, SMALLEST_DATAGRAM, initial, &new_id, token,
                                  TAG_SIZE + original_id->datalen);
}

bool retry_check(const ngtcp2_pkt_hd *initial, const void *peer, size_t peer_size,
                 ngtcp2_cid *original_id) {
    if (initial->tokenlen < TAG_SIZE || initial->tokenlen > TAG_SIZE + NGTCP2_MAX_CIDLEN) {
        return false;
    }
    ngtcp2_cid_init(original_id, initial->token + TAG_SIZE, initial->tokenlen - TAG_SIZE);
    uint8_t tag[TAG_SIZE];
    make_tag(tag, original_id, &initial->dcid, peer, peer_size);
    return CRYPTO_memcmp(tag, initial->token, TAG_SIZE) == 0;
}
