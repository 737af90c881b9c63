/* One end of a QUIC connection that carries HTTP/3. It has no socket and no clock: its owner gives
 * it datagrams and times, and takes datagrams from it. */
#pragma once

#include <nghttp3/nghttp3.h>
#include <ngtcp2/ngtcp2.h>

#include "common/clock.h"
#include "quic/resends.h"
#include "tls/profile.h"
#include "tls/quic.h"

/* QUIC's minimum. Our server sends no larger datagram until its handshake is done. */
#define SMALLEST_DATAGRAM 1200
#define LARGEST_DATAGRAM 1472
#define SERVER_ID_SIZE 8
#define MOST_REQUESTS 100 /* at once */
/* A server may send this many times the bytes that it has received from an unvalidated address. */
#define AMPLIFICATION_LIMIT 3

enum session_state {
    SESSION_OPEN,
    SESSION_CLOSED, /* by the peer, with no error */
    SESSION_IDLE,
    SESSION_FAILED, /* see `error` */
};

struct session {
    struct tls_quic tls; /* first, so that callbacks can cast it to this struct */
    const struct profile *profile;
    const nghttp3_callbacks *http_callbacks; /* they get the session as their user data */
    size_t datagram_size;                    /* the most that the path carries */
    int64_t idle_timeout;                    /* 0 for none */

    ngtcp2_conn *quic;
    nghttp3_conn *http; /* from the end of the handshake on */
    enum session_state state;
    char error[256];
    ngtcp2_ccerr farewell;
    struct resends resends;
    long bytes_sent, bytes_received; /* in datagrams */
    /* Client: the bytes sent up to the end of its last ClientHello. The server's amplification
     * limit is a multiple of this. */
    long hello_bytes;
    bool is_sending_hello;
};

/* Ends the program if the profile has a setting that our QUIC does not support. */
void session_check_profile(const struct profile *profile);

/* Set `profile`, `http_callbacks`, `datagram_size` and `idle_timeout` before either of these. */
void session_connect(struct session *session, int64_t now);
/* `original_id` is the Destination Connection ID from before the Retry, or NULL without one. */
void session_accept(struct session *session, const ngtcp2_pkt_hd *initial,
                    const ngtcp2_cid *original_id, int64_t now);
void session_free(struct session *session);

void session_receive(struct session *session, const uint8_t *datagram, size_t size, int64_t now);
/* INT64_MAX if no timer runs. */
int64_t session_deadline(const struct session *session);
void session_expire(struct session *session, int64_t now);

/* Both write one datagram of at most LARGEST_DATAGRAM bytes, and return its size or 0. */
size_t session_write(struct session *session, uint8_t *datagram, int64_t now);
size_t session_write_close(struct session *session, uint8_t *datagram, int64_t now);

/* Marks the session as failed, keeping only the first error. Returns
 * NGTCP2_ERR_CALLBACK_FAILURE. */
__attribute__((format(printf, 2, 3))) int session_fail(struct session *session, const char *format,
                                                       ...);
ngtcp2_cid random_id(size_t size);
