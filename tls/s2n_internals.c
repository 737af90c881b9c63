/* Code that needs s2n's internal headers, and that an upgrade of s2n can therefore break. */
#include "utils/s2n_prelude.h"

#include <stdlib.h>
#include <strings.h>

#include "tls/s2n_alerts.h"
#include "tls/s2n_connection.h"
#include "tls/s2n_security_policies.h"
#include "tls/s2n_stack.h"
#include "utils/s2n_random.h"

/* s2n defines this, but declares it in no header. */
int s2n_config_set_security_policy(struct s2n_config *, const struct s2n_security_policy *);

/* s2n keeps curves and KEMs apart, so exactly one of the two is set. */
struct group {
    const char *name;
    uint16_t iana_id;
    const struct s2n_ecc_named_curve *curve;
    const struct s2n_kem_group *kem;
};

/* A ClientHello's groups, of which one gets a key share. s2n would send two shares for a curve and
 * a KEM, so the group without a share is a copy of the other, with only its IANA ID changed. */
struct offer {
    struct s2n_security_policy library;
    struct s2n_ecc_preferences curve_list;
    struct s2n_kem_preferences kem_list;
    const struct s2n_ecc_named_curve *curves[3];
    const struct s2n_kem_group *kems[2];
    struct s2n_ecc_named_curve curve_without_share;
    struct s2n_kem_group kem_without_share;
};

struct policy {
    struct s2n_cipher_suite *suite;
    struct s2n_cipher_preferences suite_list;
    struct offer offer;
    struct offer guess;
    const char *group_name, *guess_name;
    bool has_guess; /* the first key share is wrong, so the server sends a HelloRetryRequest */
    const struct s2n_ecc_named_curve *second_share;
};

bool warm_random_generators(void) {
    uint8_t byte;
    struct s2n_blob blob = {.data = &byte, .size = 1};
    return s2n_result_is_ok(s2n_get_public_random_data(&blob)) &&
           s2n_result_is_ok(s2n_get_private_random_data(&blob));
}

/* Indexes s2n's own curves and then its KEM groups, so that a fork's new group needs no change. */
static bool group_at(size_t index, struct group *group) {
    if (index < s2n_all_supported_curves_list_len) {
        const struct s2n_ecc_named_curve *curve = s2n_all_supported_curves_list[index];
        *group = (struct group){curve->name, curve->iana_id, .curve = curve};
        return true;
    }
    index -= s2n_all_supported_curves_list_len;
    for (size_t i = 0; i < kem_preferences_all.tls13_kem_group_count; i++) {
        const struct s2n_kem_group *kem = kem_preferences_all.tls13_kem_groups[i];
        if (s2n_kem_group_is_available(kem) && index-- == 0) {
            *group = (struct group){kem->name, kem->iana_id, .kem = kem};
            return true;
        }
    }
    return false;
}

/* Checks the layout of s2n's structs: we write each field that we use, and s2n's getters must read
 * the same value back. */
static bool connection_is_as_compiled(struct s2n_connection *connection) {
    struct s2n_cipher_suite suite = {.name = "marker"};
    struct s2n_cipher_preferences suites = {0};
    struct s2n_kem_preferences kems = {0};
    struct s2n_ecc_preferences curves = {0};
    struct s2n_security_policy policy = {
        .cipher_preferences = &suites,
        .kem_preferences = &kems,
        .signature_preferences = &s2n_signature_preferences_20250512,
        .ecc_preferences = &curves,
    };
    struct s2n_security_policy seen = {0};
    connection->security_policy_override = &policy;
    const struct s2n_security_policy *in_force = NULL;
    if (s2n_connection_get_security_policy(connection, &in_force) < 0 || in_force != &policy ||
        s2n_connection_get_cipher_preferences(connection, &seen.cipher_preferences) < 0 ||
        s2n_connection_get_kem_preferences(connection, &seen.kem_preferences) < 0 ||
        s2n_connection_get_ecc_preferences(connection, &seen.ecc_preferences) < 0 ||
        seen.cipher_preferences != &suites || seen.kem_preferences != &kems ||
        seen.ecc_preferences != &curves) {
        return false;
    }
    struct s2n_crypto_parameters parameters = {.cipher_suite = &suite}, *own = connection->secure;
    connection->secure = &parameters;
    bool reads_suite = s2n_connection_get_cipher(connection) == suite.name;
    connection->secure = own;
    return reads_suite;
}

static bool groups_are_as_compiled(void) {
    struct group group;
    for (size_t i = 0; group_at(i, &group); i++) {
        struct group found = {0};
        bool exists = false;
        int result = group.kem
                         ? s2n_find_kem_group_from_iana_id(group.iana_id, &found.kem, &exists)
                         : s2n_find_ecc_curve_from_iana_id(group.iana_id, &found.curve, &exists);
        if (result < 0 || found.kem != group.kem || found.curve != group.curve) {
            return false;
        }
    }
    return true;
}

bool check_layout(void) {
    struct s2n_connection *connection = require_memory(s2n_connection_new(S2N_CLIENT));
    if (!connection_is_as_compiled(connection) || !groups_are_as_compiled()) {
        /* The connection is not freed, since we may have written over one of its other fields. */
        return tls_fail("this s2n-tls lays out its structures differently from its headers. A fork "
                        "must define any macro that changes them in a header, not as a build flag");
    }
    policy_end_guess(connection);
    s2n_connection_free(connection);
    return true;
}

static bool refuse_providers(const char *providers) {
    return !providers || !providers[0] || tls_fail("providers need the OpenSSL stack");
}

bool tls_each_group(const char *providers, void (*visit)(const char *name)) {
    if (!refuse_providers(providers)) {
        return false;
    }
    struct group group;
    for (size_t i = 0; group_at(i, &group); i++) {
        visit(group.name);
    }
    return true;
}

static bool find_group(const char *name, struct group *group) {
    for (size_t i = 0; group_at(i, group); i++) {
        if (strcasecmp(group->name, name) == 0) {
            return true;
        }
    }
    return tls_fail("s2n-tls has no group %s", name);
}

static struct s2n_cipher_suite *find_suite(const char *name) {
    for (size_t i = 0; i < cipher_preferences_test_all_tls13.count; i++) {
        struct s2n_cipher_suite *suite = cipher_preferences_test_all_tls13.suites[i];
        if (suite->minimum_required_tls_version == S2N_TLS13 &&
            strcasecmp(suite->iana_name, name) == 0) {
            return suite;
        }
    }
    tls_fail("s2n-tls has no TLS 1.3 suite %s", name);
    return NULL;
}

static void list_curves(struct offer *offer, const struct group *groups, uint8_t count,
                        size_t shared) {
    for (size_t i = 0; i < count; i++) {
        offer->curves[i] = i == shared ? groups[i].curve : &offer->curve_without_share;
    }
    offer->curve_list = (struct s2n_ecc_preferences){count, offer->curves};
    memcpy(&offer->curve_without_share, groups[shared].curve, sizeof offer->curve_without_share);
    offer->curve_without_share.iana_id = groups[!shared].iana_id;
}

static void list_kems(struct offer *offer, const struct group *groups, uint8_t count,
                      size_t shared) {
    for (size_t i = 0; i < count; i++) {
        offer->kems[i] = i == shared ? groups[i].kem : &offer->kem_without_share;
    }
    struct s2n_kem_preferences list = {.tls13_kem_group_count = count,
                                       .tls13_kem_groups = offer->kems};
    memcpy(&offer->kem_list, &list, sizeof list); /* its count is const */
    offer->kem_without_share = *groups[shared].kem;
    offer->kem_without_share.iana_id = groups[!shared].iana_id;
}

/* Appends a curve. In a list with a KEM, s2n sends a key share for the first curve too. A curve
 * that follows another curve gets no share. */
static void list_second_share(struct offer *offer, const struct s2n_ecc_named_curve *curve) {
    uint8_t count = offer->curve_list.count;
    offer->curves[count] = curve;
    offer->curve_list = (struct s2n_ecc_preferences){count + 1, offer->curves};
}

static void make_offer(struct offer *offer, const struct policy *policy,
                       const struct group groups[2], size_t shared) {
    (groups[shared].kem ? list_kems : list_curves)(offer, groups, 1 + policy->has_guess, shared);
    if (policy->second_share) {
        list_second_share(offer, policy->second_share);
    }
    offer->library = (struct s2n_security_policy){
        .minimum_protocol_version = S2N_TLS13,
        .cipher_preferences = &policy->suite_list,
        .signature_preferences = &s2n_signature_preferences_20250512,
        .ecc_preferences = &offer->curve_list,
        .kem_preferences = &offer->kem_list,
    };
}

struct policy *policy_new(const struct tls_settings *settings) {
    const char *guess = settings_wrong_guess(settings);
    struct group groups[2], second = {0};
    struct s2n_cipher_suite *suite = find_suite(settings->cipher);
    if (!suite || !refuse_providers(settings->providers) ||
        !find_group(guess ? guess : settings->group, &groups[0]) ||
        !find_group(settings->group, &groups[1]) ||
        (settings->second_share && !find_group(settings->second_share, &second))) {
        return NULL;
    }
    if (settings->second_share && !(groups[0].kem && second.curve)) {
        tls_fail("s2n-tls sends a second share only for a curve, beside a KEM's");
        return NULL;
    }
    struct policy *policy = require_memory(calloc(1, sizeof *policy));
    policy->suite = suite;
    policy->suite_list = (struct s2n_cipher_preferences){.count = 1, .suites = &policy->suite};
    policy->has_guess = guess && !settings_share_group_second(settings);
    policy->group_name = groups[1].name;
    policy->guess_name = groups[0].name;
    policy->second_share = second.curve;
    make_offer(&policy->guess, policy, groups, 0);
    make_offer(&policy->offer, policy, groups, policy->has_guess);
    return policy;
}

int policy_apply(const struct policy *policy, struct s2n_config *config) {
    return s2n_config_set_security_policy(config, &policy->offer.library);
}

void policy_begin_guess(const struct policy *policy, struct s2n_connection *connection) {
    connection->security_policy_override = &policy->guess.library;
}

void policy_end_guess(struct s2n_connection *connection) {
    connection->security_policy_override = NULL;
}

/* Returns our policy if the server accepted the first key share instead of asking for a retry, else
 * NULL. s2n then points at the `*_without_share` copy, which has the guessed group's ID. */
static const struct policy *policy_of_taken_guess(const struct s2n_connection *connection) {
    const struct policy *policy = (const void *)((const char *)connection->config->security_policy -
                                                 offsetof(struct policy, offer.library));
    const struct s2n_kex_parameters *chosen = &connection->kex_params;
    const struct offer *offer = &policy->offer;
    bool was_taken =
        chosen->server_ecc_evp_params.negotiated_curve == &offer->curve_without_share ||
        chosen->server_kem_group_params.kem_group == &offer->kem_without_share;
    return was_taken ? policy : NULL;
}

/* Names the cause and queues a handshake_failure alert. Left alone, s2n would send close_notify,
 * and tell us only of an invalid state. */
void note_failure(struct s2n_connection *connection) {
    bool lacks_group = s2n_errno == S2N_ERR_INVALID_SUPPORTED_GROUP_STATE;
    const struct policy *policy = policy_of_taken_guess(connection);
    if (policy) {
        tls_fail("asked for group %s, but the server chose %s, the first key share, and asked for "
                 "no retry",
                 policy->group_name, policy->guess_name);
    } else {
        tls_fail("%s", lacks_group ? "the two ends share no group" : s2n_strerror(s2n_errno, NULL));
    }
    s2n_queue_reader_handshake_failure_alert(connection);
}

const char *negotiated_cipher(struct s2n_connection *connection) {
    return connection->secure->cipher_suite->iana_name;
}

bool limit_record_size(struct s2n_connection *connection, uint16_t size) {
    return s2n_result_is_ok(s2n_connection_set_max_fragment_length(connection, size));
}
