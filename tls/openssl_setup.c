/* Turns settings into an OpenSSL context whose handshake is as close to s2n's as OpenSSL allows. */
#include <openssl/err.h>
#include <string.h>

#include "tls/openssl_stack.h"

/* s2n's list in s2n's order, and Ed25519. */
static const char signature_schemes[] =
    "mldsa44:mldsa65:mldsa87:"
    "ecdsa_secp256r1_sha256:ecdsa_secp384r1_sha384:ecdsa_secp521r1_sha512:ed25519:"
    "rsa_pss_pss_sha256:rsa_pss_pss_sha384:rsa_pss_pss_sha512:"
    "rsa_pss_rsae_sha256:rsa_pss_rsae_sha384:rsa_pss_rsae_sha512:"
    "rsa_pkcs1_sha256:rsa_pkcs1_sha384:rsa_pkcs1_sha512";

/* SSL_OP_NO_ANTI_REPLAY lets one ticket serve many 0-RTT connections, as it does in s2n. */
static const uint64_t options = SSL_OP_NO_TX_CERTIFICATE_COMPRESSION |
                                SSL_OP_NO_RX_CERTIFICATE_COMPRESSION | SSL_OP_NO_ENCRYPT_THEN_MAC |
                                SSL_OP_NO_ANTI_REPLAY;

/* Without SSL_MODE_NO_AUTO_CHAIN, OpenSSL would extend a leaf-only chain from the trust store. */
static const long modes = SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                          SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN;

enum {
    LARGEST_MESSAGE = (1 << 24) - 1
};

const char *latest_reason(void) {
    unsigned long error = ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(error) ? strerror(ERR_GET_REASON(error)) : ERR_reason_error_string(error);
    return reason ? reason : "OpenSSL gives no reason";
}

bool cannot(const char *action) {
    tls_fail("cannot %s: %s", action, latest_reason());
    ERR_clear_error();
    return false;
}

/* Skips the host's openssl.cnf, which could change what is measured. The random generators belong
 * to each set of providers, so load_providers() warms them. */
bool tls_start(void) {
    return OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, NULL) || cannot("start OpenSSL");
}

const char *tls_library_version(void) {
    return OpenSSL_version(OPENSSL_VERSION);
}

static bool set_suite(SSL_CTX *library, const char *name) {
    if (strchr(name, ':') || !name[0] || !SSL_CTX_set_ciphersuites(library, name)) {
        return tls_fail("OpenSSL has no TLS 1.3 suite %s", name);
    }
    return true;
}

static bool add_identity(SSL_CTX *library, const struct tls_settings *settings) {
    if (!SSL_CTX_use_certificate_chain_file(library, settings->chain) ||
        !SSL_CTX_use_PrivateKey_file(library, settings->key, SSL_FILETYPE_PEM) ||
        !SSL_CTX_check_private_key(library)) {
        return cannot("load the chain and its key");
    }
    return true;
}

static bool add_root(SSL_CTX *library, const char *path) {
    SSL_CTX_set_verify(library, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    SSL_CTX_set_verify_depth(library, DEEPEST_CHAIN);
    SSL_CTX_set_max_cert_list(library, LARGEST_MESSAGE);
    return SSL_CTX_load_verify_file(library, path) ||
           tls_fail("cannot load a root certificate from %s", path);
}

/* Like s2n, the server continues without ALPN if the client does not offer our protocol. */
static int choose_protocol(SSL *connection, const uint8_t **chosen, uint8_t *chosen_size,
                           const uint8_t *offered, unsigned offered_size, void *context) {
    (void)connection;
    const struct bytes *own = context;
    int result = SSL_select_next_proto((uint8_t **)chosen, chosen_size, own->data, own->size,
                                       offered, offered_size);
    return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

static bool set_up_server(struct tls_config *config, const struct tls_settings *settings) {
    if (config->protocols.size > 0) {
        SSL_CTX_set_alpn_select_cb(config->library, choose_protocol, &config->protocols);
    }
    SSL_CTX_set_session_cache_mode(config->library, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(config->library, settings_use_tickets(settings) ? 1 : 0);
    SSL_CTX_set_timeout(config->library, TICKET_LIFETIME_S);
    SSL_CTX_set_max_early_data(config->library, config->use_early_data ? EARLY_DATA_LIMIT : 0);
    return !settings->ocsp || staple_response(config, settings->ocsp);
}

static struct tls_config *config_of(const SSL *connection) {
    return SSL_CTX_get_app_data(SSL_get_SSL_CTX(connection));
}

/* Keeps a copy, since OpenSSL invalidates a session that ends without close_notify. */
static int keep_first_ticket(SSL *connection, SSL_SESSION *ticket) {
    struct tls_config *config = config_of(connection);
    if (!config->ticket) {
        config->ticket = require_memory(SSL_SESSION_dup(ticket));
    }
    return 0;
}

static void accept_tickets(SSL_CTX *library) {
    SSL_CTX_set_session_cache_mode(library, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(library, keep_first_ticket);
}

static bool set_up_client(struct tls_config *config, const struct tls_settings *settings) {
    snprintf(config->host, sizeof config->host, "%s", settings->host);
    SSL_CTX_set_options(config->library, SSL_OP_NO_TICKET); /* omits TLS 1.2's session_ticket */
    if (settings_use_tickets(settings)) {
        accept_tickets(config->library);
    }
    if (!X509_VERIFY_PARAM_set1_host(SSL_CTX_get0_param(config->library), settings->host, 0)) {
        return cannot("set the host name");
    }
    return (!settings->ocsp || ask_for_staple(config->library)) &&
           (SSL_CTX_set_alpn_protos(config->library, config->protocols.data,
                                    config->protocols.size) == 0 ||
            cannot("set the ALPN list"));
}

static void log_key(const SSL *connection, const char *line) {
    fprintf(config_of(connection)->key_log, "%s\n", line);
}

static bool log_keys(struct tls_config *config, const char *path) {
    SSL_CTX_set_keylog_callback(config->library, log_key);
    return open_key_log(path, &config->key_log);
}

static bool set_up(struct tls_config *config, const struct tls_settings *settings) {
    config->is_server = settings->is_server;
    config->use_early_data = settings_use_early_data(settings);
    config->protocols = alpn_list(settings);
    SSL_CTX *library = config->library = context_new(settings->providers);
    if (!library) {
        return false;
    }
    SSL_CTX_set_options(library, options);
    SSL_CTX_set_mode(library, modes);
    if (!SSL_CTX_set_app_data(library, config) ||
        !SSL_CTX_set1_sigalgs_list(library, signature_schemes) ||
        (settings->record_size && !SSL_CTX_set_max_send_fragment(library, settings->record_size))) {
        return cannot("configure OpenSSL");
    }
    return set_suite(library, settings->cipher) && context_set_groups(library, settings) &&
           (!settings->chain || add_identity(library, settings)) &&
           (!settings->root || add_root(library, settings->root)) &&
           (!settings->key_log || log_keys(config, settings->key_log)) &&
           (settings->is_server ? set_up_server : set_up_client)(config, settings);
}

struct tls_config *tls_config_new(const struct tls_settings *settings) {
    struct tls_config *config = require_memory(calloc(1, sizeof *config));
    if (!settings_check(settings) || !set_up(config, settings)) {
        tls_config_free(config);
        return NULL;
    }
    return config;
}

void tls_config_free(struct tls_config *config) {
    if (!config) {
        return;
    }
    SSL_SESSION_free(config->ticket);
    SSL_CTX_free(config->library);
    if (config->key_log) {
        fclose(config->key_log);
    }
    bytes_free(&config->staple);
    bytes_free(&config->protocols);
    free(config);
}
