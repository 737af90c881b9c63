/* What the files of the OpenSSL implementation share. */
#pragma once

#include <openssl/ssl.h>

#include "tls/support.h"

struct tls_config {
    SSL_CTX *library;
    SSL_SESSION *ticket;
    char host[HOST_NAME_SIZE];
    FILE *key_log;
    struct bytes staple;
    struct bytes protocols;
    bool is_server;
    bool use_early_data;
};

const char *latest_reason(void);
/* tls_fail() after a failed OpenSSL call, with the library's reason. */
bool cannot(const char *action);

/* A TLS 1.3 context with these providers beside the default one, or NULL. */
SSL_CTX *context_new(const char *providers);
MUST_CHECK bool context_set_groups(SSL_CTX *context, const struct tls_settings *settings);

/* The transport must outlive the BIO. */
BIO *transport_bio(struct transport *transport);

MUST_CHECK bool staple_response(struct tls_config *config, const char *path);
MUST_CHECK bool ask_for_staple(SSL_CTX *context);
