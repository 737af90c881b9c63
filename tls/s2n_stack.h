/* What the files of the s2n-tls implementation share. */
#pragma once

#include <s2n.h>

#include "tls/support.h"

struct policy;

struct tls_config {
    struct s2n_config *library;
    struct s2n_cert_chain_and_key *identity;
    struct policy *policy;
    char host[HOST_NAME_SIZE];
    FILE *key_log;
    struct bytes ticket;
    long record_size;
    bool is_server;
    bool use_early_data;
};

/* tls_fail() after a failed s2n call, with the library's reason. */
bool cannot(const char *action);

struct s2n_connection *library_of(const struct tls_connection *connection);

/* The functions below use s2n's internals, since its public API cannot do these things. */

/* Whether the library lays out its structures as the headers that we compiled against do. */
MUST_CHECK bool check_layout(void);
MUST_CHECK bool warm_random_generators(void);

/* A security policy of one suite and one group. It is released with free(), after its config. */
struct policy *policy_new(const struct tls_settings *settings);
MUST_CHECK int policy_apply(const struct policy *policy, struct s2n_config *config);
/* A client calls these around its first ClientHello, whose key share may be for another group. */
void policy_begin_guess(const struct policy *policy, struct s2n_connection *connection);
void policy_end_guess(struct s2n_connection *connection);

/* For 0-RTT with ALPN. A client calls the first once its hello is written. The second is a server's
 * PSK selection callback. */
MUST_CHECK int mend_offered_ticket(struct s2n_connection *connection);
int choose_and_mend_ticket(struct s2n_connection *connection, void *context,
                           struct s2n_offered_psk_list *offered);

/* tls_fail() after a protocol error. It also readies an alert for the peer. */
void note_failure(struct s2n_connection *connection);
/* The IANA name of the negotiated cipher suite. */
const char *negotiated_cipher(struct s2n_connection *connection);
MUST_CHECK bool limit_record_size(struct s2n_connection *connection, uint16_t size);
