/* What both implementations of tls.h need, whatever their library. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "common/require.h"
#include "tls/tls.h"

enum {
    TICKET_LIFETIME_S = 7 * 24 * 60 * 60, /* the most that TLS allows: one ticket serves a run */
    EARLY_DATA_LIMIT = 16384,
    DEEPEST_CHAIN = 100,
    HOST_NAME_SIZE = 256,
};

enum phase {
    EARLY_DATA,      /* 0-RTT data is still to be sent, or may still come */
    ANSWERING_EARLY, /* an OpenSSL server has 0-RTT data, but not yet the client's Finished */
    NEGOTIATING,
    ESTABLISHED,
};

struct bytes {
    uint8_t *data;
    size_t size;
};

#define FREED_ON_RETURN __attribute__((cleanup(bytes_free)))
void bytes_free(struct bytes *bytes);

/* Sets what tls_error() returns, and is always false. */
__attribute__((format(printf, 1, 2))) bool tls_fail(const char *format, ...);

MUST_CHECK bool settings_check(const struct tls_settings *settings);
/* The group of the client's first key share if it differs from `group`, or else NULL. */
const char *settings_wrong_guess(const struct tls_settings *settings);
/* Whether the client's second key share is for `group`, so that no HelloRetryRequest is needed. */
bool settings_share_group_second(const struct tls_settings *settings);
bool settings_use_tickets(const struct tls_settings *settings);
bool settings_use_early_data(const struct tls_settings *settings);

MUST_CHECK bool read_whole_file(const char *path, struct bytes *contents);
/* Opens a file that only its owner may read, and to which each line is appended whole. */
MUST_CHECK bool open_key_log(const char *path, FILE **log);
/* This end's ALPN list in wire format, which may be empty. A client adds dummy protocol names to
 * pad its ClientHello. */
struct bytes alpn_list(const struct tls_settings *settings);
/* Turns an ALPN name into the name that `tls_facts.protocol` uses. */
const char *protocol_named(const void *alpn, size_t size);
