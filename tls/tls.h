/* TLS 1.3 with one suite and one group. Each library implements this. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/transport.h"

#define MUST_CHECK __attribute__((warn_unused_result))

/* The settings of one end. An unset string is NULL, and an unset number is 0. These are always
 * set: `group`, `protocol`, `cipher`, `resumption`, a server's `chain`, a client's `root` and
 * `host`. */
struct tls_settings {
    bool is_server;
    const char *group;        /* in any letter case */
    const char *first_share;  /* client: the group that it guesses, by default `group` */
    const char *second_share; /* client: a classical group that gets a share beside a KEM's */
    const char *protocol;     /* "h1", "h2" or "h3". HTTP/1.1 needs no ALPN, so it sends none */
    const char *cipher;       /* the suite's IANA name */
    const char *chain;        /* PEM file of the certificates to send, leaf first */
    const char *key;          /* PEM file of the leaf's private key */
    const char *root;         /* PEM file that verifies the peer; a server then demands a chain */
    const char *host;         /* client: the name that the server must prove */
    const char *ocsp;         /* DER file that the server staples; a client then asks for it */
    const char *resumption;   /* "none", "ticket" or "0rtt" */
    const char *providers;    /* OpenSSL providers, names or paths, separated by colons */
    const char *key_log;      /* file to append secrets to, in the NSS key log format */
    long record_size;         /* the largest plaintext in a record that this end sends */
    long hello_padding;       /* client: bytes to add to the ClientHello */
};

/* What a finished handshake really did. Every library spells these names alike. */
struct tls_facts {
    bool is_tls13;
    const char *cipher;
    const char *group;     /* as tls_each_group() spells it */
    const char *signature; /* the server's scheme by its IANA name, or "none" when resumed */
    const char *protocol;  /* by ALPN: "h1", "h2", "h3" or "unknown". Without ALPN, "h1" */
    bool retried;
    bool resumed;
    bool early_data_accepted;
    bool client_authenticated;
    bool ocsp_stapled;
};

enum tls_status {
    TLS_DONE,
    TLS_WANT_READ,
    TLS_WANT_WRITE,
    TLS_CLOSED, /* the peer closed or the transport failed */
    TLS_FAILED, /* the protocol failed: see tls_error() */
};

struct tls_config;
struct tls_connection;

/* Starts the library and warms its random generator, which is too slow to leave to a sample. */
MUST_CHECK bool tls_start(void);
const char *tls_library_version(void);
/* The cause of the latest failure. */
const char *tls_error(void);
MUST_CHECK bool tls_each_group(const char *providers, void (*visit)(const char *name));

/* Both return NULL on failure. A client's config keeps the first ticket that it is sent, and
 * each later connection offers that ticket. */
struct tls_config *tls_config_new(const struct tls_settings *settings);
struct tls_connection *tls_connection_new(struct tls_config *config, struct transport transport);
void tls_config_free(struct tls_config *config);
/* Sends no close_notify: see tls_shutdown(). */
void tls_connection_free(struct tls_connection *connection);

/* Client: makes tls_handshake() send `data` as 0-RTT data. `data` must outlive the handshake. */
void tls_offer_early_data(struct tls_connection *connection, const void *data, size_t size);

/* Call until TLS_DONE. A server that took 0-RTT data is done as soon as its library lets it answer,
 * and gets that data from tls_receive(). */
MUST_CHECK enum tls_status tls_handshake(struct tls_connection *connection);
/* Call once the handshake is done. The strings stay valid as long as the config. */
struct tls_facts tls_describe(struct tls_connection *connection);

/* Both set their last argument to the bytes transferred, whatever the status. After TLS_WANT_WRITE,
 * send the remaining bytes again. tls_receive() returns TLS_DONE if it read any. */
MUST_CHECK enum tls_status tls_send(struct tls_connection *connection, const void *data,
                                    size_t size, size_t *sent);
MUST_CHECK enum tls_status tls_receive(struct tls_connection *connection, void *data,
                                       size_t capacity, size_t *received);
/* Sends close_notify, without waiting for the peer's. */
void tls_shutdown(struct tls_connection *connection);
