/* Turns settings into an s2n config. */
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>

#include "tls/s2n_stack.h"

bool cannot(const char *action) {
    return tls_fail("cannot %s: %s", action, s2n_strerror(s2n_errno, NULL));
}

bool tls_start(void) {
    /* Locking memory costs over 100 us a handshake, and fails past a few hundred connections. */
    setenv("S2N_DONT_MLOCK", "1", true);
    if (s2n_init() != S2N_SUCCESS || !warm_random_generators()) {
        return cannot("start s2n-tls");
    }
    return check_layout();
}

const char *tls_library_version(void) {
    static char version[128];
    snprintf(version, sizeof version, "s2n-tls on %s", OpenSSL_version(OPENSSL_VERSION));
    return version;
}

static bool add_staple(struct s2n_cert_chain_and_key *identity, const char *path) {
    FREED_ON_RETURN struct bytes response = {0};
    if (!read_whole_file(path, &response)) {
        return false;
    }
    if (s2n_cert_chain_and_key_set_ocsp_data(identity, response.data, response.size) < 0) {
        return cannot("staple the OCSP response");
    }
    return true;
}

static bool add_identity(struct tls_config *config, const struct tls_settings *settings) {
    FREED_ON_RETURN struct bytes chain = {0};
    FREED_ON_RETURN struct bytes key = {0};
    if (!read_whole_file(settings->chain, &chain) || !read_whole_file(settings->key, &key)) {
        return false;
    }
    config->identity = s2n_cert_chain_and_key_new();
    if (s2n_cert_chain_and_key_load_pem_bytes(config->identity, chain.data, chain.size, key.data,
                                              key.size) < 0 ||
        s2n_config_add_cert_chain_and_key_to_store(config->library, config->identity) < 0) {
        return cannot("load the chain and its key");
    }
    return !settings->is_server || !settings->ocsp || add_staple(config->identity, settings->ocsp);
}

static bool add_root(struct s2n_config *library, const char *path) {
    /* Loading a root makes s2n request OCSP stapling, which lengthens the hello: turn that off. */
    if (s2n_config_set_verification_ca_location(library, path, NULL) < 0 ||
        s2n_config_set_status_request_type(library, S2N_STATUS_REQUEST_NONE) < 0) {
        return tls_fail("cannot load a root certificate from %s", path);
    }
    return true;
}

static uint8_t accept_any_name(const char *name, size_t length, void *context) {
    (void)name, (void)length, (void)context;
    return true;
}

static bool demand_client_chain(struct s2n_config *library) {
    if (s2n_config_set_client_auth_type(library, S2N_CERT_AUTH_REQUIRED) < 0 ||
        s2n_config_set_verify_host_callback(library, accept_any_name, NULL) < 0) {
        return cannot("demand a client chain");
    }
    return true;
}

static bool issue_tickets(struct s2n_config *library, uint32_t early_data_limit) {
    static const uint8_t name[] = "lastbyte";
    uint8_t key[32];
    RAND_bytes(key, sizeof key);
    if (s2n_config_set_session_tickets_onoff(library, true) < 0 ||
        s2n_config_set_session_state_lifetime(library, TICKET_LIFETIME_S) < 0 ||
        s2n_config_set_ticket_encrypt_decrypt_key_lifetime(library, TICKET_LIFETIME_S) < 0 ||
        s2n_config_set_ticket_decrypt_key_lifetime(library, TICKET_LIFETIME_S) < 0 ||
        s2n_config_add_ticket_crypto_key(library, name, sizeof name, key, sizeof key, 0) < 0 ||
        (early_data_limit > 0 &&
         s2n_config_set_psk_selection_callback(library, choose_and_mend_ticket, NULL) < 0) ||
        s2n_config_set_server_max_early_data_size(library, early_data_limit) < 0) {
        return cannot("issue tickets");
    }
    return true;
}

static bool set_up_server(struct tls_config *config, const struct tls_settings *settings) {
    return (!settings->root || demand_client_chain(config->library)) &&
           (!settings_use_tickets(settings) ||
            issue_tickets(config->library, config->use_early_data ? EARLY_DATA_LIMIT : 0));
}

static int keep_first_ticket(struct s2n_connection *connection, void *context,
                             struct s2n_session_ticket *ticket) {
    (void)connection;
    struct bytes *kept = context;
    if (kept->data) {
        return S2N_SUCCESS;
    }
    if (s2n_session_ticket_get_data_len(ticket, &kept->size) < 0) {
        return S2N_FAILURE;
    }
    kept->data = require_memory(malloc(kept->size));
    return s2n_session_ticket_get_data(ticket, kept->size, kept->data);
}

static bool accept_tickets(struct tls_config *config) {
    if (s2n_config_set_session_tickets_onoff(config->library, true) < 0 ||
        s2n_config_set_session_ticket_cb(config->library, keep_first_ticket, &config->ticket) < 0) {
        return cannot("accept tickets");
    }
    return true;
}

static bool ask_for_staple(struct s2n_config *library) {
    if (s2n_config_set_status_request_type(library, S2N_STATUS_REQUEST_OCSP) < 0 ||
        s2n_config_set_check_stapled_ocsp_response(library, true) < 0) {
        return cannot("ask for an OCSP response");
    }
    return true;
}

static bool list_protocols(struct s2n_config *library, const struct tls_settings *settings) {
    FREED_ON_RETURN struct bytes list = alpn_list(settings);
    for (size_t at = 0; at < list.size; at += 1 + list.data[at]) {
        if (s2n_config_append_protocol_preference(library, list.data + at + 1, list.data[at]) < 0) {
            return cannot("set the ALPN list");
        }
    }
    return true;
}

static bool set_up_client(struct tls_config *config, const struct tls_settings *settings) {
    snprintf(config->host, sizeof config->host, "%s", settings->host);
    if (settings->chain &&
        s2n_config_set_client_auth_type(config->library, S2N_CERT_AUTH_OPTIONAL) < 0) {
        return cannot("offer a client chain");
    }
    return (!settings_use_tickets(settings) || accept_tickets(config)) &&
           (!settings->ocsp || ask_for_staple(config->library));
}

static int log_key(void *log, struct s2n_connection *connection, uint8_t *line, size_t size) {
    (void)connection;
    return fprintf(log, "%.*s\n", (int)size, line) < 0 ? S2N_FAILURE : S2N_SUCCESS;
}

static bool log_keys(struct tls_config *config, const char *path) {
    if (!open_key_log(path, &config->key_log)) {
        return false;
    }
    if (s2n_config_set_key_log_cb(config->library, log_key, config->key_log) < 0) {
        return cannot("log keys");
    }
    return true;
}

static bool set_up(struct tls_config *config, const struct tls_settings *settings) {
    config->is_server = settings->is_server;
    config->use_early_data = settings_use_early_data(settings);
    config->record_size = settings->record_size;
    if (!(config->policy = policy_new(settings))) {
        return false;
    }
    /* A minimal config skips loading the system's roots. Blinding is turned off, since it would
     * sleep for 10 to 30 s after an error. */
    if (!(config->library = s2n_config_new_minimal()) ||
        s2n_config_set_max_blinding_delay(config->library, 0) < 0 ||
        s2n_config_set_max_cert_chain_depth(config->library, DEEPEST_CHAIN) < 0 ||
        policy_apply(config->policy, config->library) < 0) {
        return cannot("configure s2n-tls");
    }
    return (!settings->chain || add_identity(config, settings)) &&
           (!settings->root || add_root(config->library, settings->root)) &&
           (!settings->key_log || log_keys(config, settings->key_log)) &&
           list_protocols(config->library, settings) &&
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
    if (config->library) {
        s2n_config_free(config->library);
    }
    s2n_cert_chain_and_key_free(config->identity);
    if (config->key_log) {
        fclose(config->key_log);
    }
    bytes_free(&config->ticket);
    free(config->policy);
    free(config);
}
