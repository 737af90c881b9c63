/* Providers, and the groups that they bring. */
#include <openssl/provider.h>
#include <openssl/rand.h>
#include <string.h>

#include "tls/openssl_stack.h"

#define LIST_SIZE 256

/* Each set of providers is loaded once into its own OSSL_LIB_CTX, so it affects no other config. */
struct provider_set {
    char *names;
    OSSL_LIB_CTX *library;
    struct provider_set *next;
};

static bool load_providers(OSSL_LIB_CTX *library, const char *names) {
    char *rest = strdupa(names);
    for (const char *name = "default"; name; name = strsep(&rest, ":")) {
        if (name[0] && !OSSL_PROVIDER_load(library, name)) {
            return tls_fail("cannot load the OpenSSL provider %s", name);
        }
    }
    uint8_t byte;
    if (RAND_bytes_ex(library, &byte, 1, 0) <= 0 || RAND_priv_bytes_ex(library, &byte, 1, 0) <= 0) {
        return cannot("start the random generator");
    }
    return true;
}

static OSSL_LIB_CTX *library_with(const char *names) {
    static struct provider_set *sets;
    for (struct provider_set *set = sets; set; set = set->next) {
        if (strcmp(set->names, names) == 0) {
            return set->library;
        }
    }
    OSSL_LIB_CTX *library = require_memory(OSSL_LIB_CTX_new());
    if (!load_providers(library, names)) {
        OSSL_LIB_CTX_free(library);
        return NULL;
    }
    struct provider_set *set = require_memory(malloc(sizeof *set));
    *set = (struct provider_set){require_memory(strdup(names)), library, sets};
    sets = set;
    return library;
}

SSL_CTX *context_new(const char *providers) {
    OSSL_LIB_CTX *library = library_with(providers ? providers : "");
    if (!library) {
        return NULL;
    }
    SSL_CTX *context = SSL_CTX_new_ex(library, NULL, TLS_method());
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION)) {
        cannot("configure OpenSSL");
        SSL_CTX_free(context);
        return NULL;
    }
    return context;
}

static STACK_OF(OPENSSL_CSTRING) * group_names(SSL_CTX *context) {
    STACK_OF(OPENSSL_CSTRING) *names = require_memory(sk_OPENSSL_CSTRING_new_null());
    SSL_CTX_get0_implemented_groups(context, false, names); /* false: without aliases */
    return names;
}

bool tls_each_group(const char *providers, void (*visit)(const char *name)) {
    SSL_CTX *context = context_new(providers);
    if (!context) {
        return false;
    }
    STACK_OF(OPENSSL_CSTRING) *names = group_names(context);
    for (int i = 0; i < sk_OPENSSL_CSTRING_num(names); i++) {
        visit(sk_OPENSSL_CSTRING_value(names, i));
    }
    sk_OPENSSL_CSTRING_free(names);
    SSL_CTX_free(context);
    return true;
}

/* OpenSSL would also take an alias, a list or a wildcard in place of one name. */
static bool has_group(SSL_CTX *context, const char *name) {
    STACK_OF(OPENSSL_CSTRING) *names = group_names(context);
    bool found = false;
    for (int i = 0; i < sk_OPENSSL_CSTRING_num(names); i++) {
        found |= strcasecmp(sk_OPENSSL_CSTRING_value(names, i), name) == 0;
    }
    sk_OPENSSL_CSTRING_free(names);
    return found || tls_fail("OpenSSL has no group %s", name);
}

/* In OpenSSL's group list, a leading `*` makes the client send a key share for that group. */
static bool append_group(SSL_CTX *context, char list[LIST_SIZE], const char *name, bool shared) {
    size_t used = strlen(list);
    snprintf(list + used, LIST_SIZE - used, "%s%s%s", used ? ":" : "", shared ? "*" : "", name);
    return has_group(context, name);
}

bool context_set_groups(SSL_CTX *context, const struct tls_settings *settings) {
    const char *guess = settings_wrong_guess(settings), *second = settings->second_share;
    char list[LIST_SIZE] = "";
    return (!guess || append_group(context, list, guess, true)) &&
           (settings_share_group_second(settings) ||
            append_group(context, list, settings->group, !guess)) &&
           (!second || append_group(context, list, second, true)) &&
           (SSL_CTX_set1_groups_list(context, list) || cannot("set the group"));
}
