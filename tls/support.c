#include "tls/support.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_RECORD = 512,
    LARGEST_RECORD = 16384,
    SMALLEST_PADDING = 17,   /* the ALPN extension with HTTP/1.1 and one more name */
    LARGEST_PADDING = 61000, /* leaves room for a key share in a ClientHello's 64 KiB */
    LARGEST_FILE = 1 << 20,
};

static char latest_error[512];

const char *tls_error(void) {
    return latest_error;
}

bool tls_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(latest_error, sizeof latest_error, format, arguments);
    va_end(arguments);
    return false;
}

void bytes_free(struct bytes *bytes) {
    free(bytes->data);
}

static bool resumption_is(const struct tls_settings *settings, const char *kind) {
    return strcmp(settings->resumption, kind) == 0;
}

bool settings_use_early_data(const struct tls_settings *settings) {
    return resumption_is(settings, "0rtt");
}

bool settings_use_tickets(const struct tls_settings *settings) {
    return resumption_is(settings, "ticket") || settings_use_early_data(settings);
}

const char *settings_wrong_guess(const struct tls_settings *settings) {
    const char *guess = settings->is_server ? NULL : settings->first_share;
    return guess && strcasecmp(guess, settings->group) != 0 ? guess : NULL;
}

bool settings_share_group_second(const struct tls_settings *settings) {
    return settings->second_share && strcasecmp(settings->second_share, settings->group) == 0;
}

static bool check_optional_size(const char *what, long size, long smallest, long largest) {
    return size == 0 || (size >= smallest && size <= largest) ||
           tls_fail("%s is %ld bytes, and must be %ld to %ld", what, size, smallest, largest);
}

static bool check_credentials(const struct tls_settings *settings) {
    if (!settings->chain != !settings->key) {
        return tls_fail("a chain and its key must be given together");
    }
    return settings->is_server || (settings->host[0] && strlen(settings->host) < HOST_NAME_SIZE) ||
           tls_fail("the host name is empty or too long");
}

static bool check_resumption(const struct tls_settings *settings) {
    if (resumption_is(settings, "none")) {
        return true;
    }
    if (!settings_use_tickets(settings)) {
        return tls_fail("resumption is none, ticket or 0rtt, not %s", settings->resumption);
    }
    if (settings->is_server ? settings->root : settings->chain) {
        return tls_fail("a resumed handshake has no client chain: ask for one or the other");
    }
    if (settings_use_early_data(settings) && settings_wrong_guess(settings) &&
        !settings_share_group_second(settings)) {
        return tls_fail("a HelloRetryRequest discards 0-RTT data: ask for one or the other");
    }
    return true;
}

bool settings_check(const struct tls_settings *settings) {
    return check_credentials(settings) && check_resumption(settings) &&
           check_optional_size("the record size", settings->record_size, SMALLEST_RECORD,
                               LARGEST_RECORD) &&
           check_optional_size("the ClientHello's padding", settings->hello_padding,
                               SMALLEST_PADDING, LARGEST_PADDING);
}

bool read_whole_file(const char *path, struct bytes *contents) {
    contents->data = require_memory(malloc(LARGEST_FILE + 1));
    FILE *file = fopen(path, "re");
    if (!file) {
        return tls_fail("cannot read %s: %m", path);
    }
    contents->size = fread(contents->data, 1, LARGEST_FILE + 1, file);
    bool was_read = !ferror(file) || tls_fail("cannot read %s: %m", path);
    fclose(file);
    return was_read && (contents->size <= LARGEST_FILE || tls_fail("%s is over 1 MiB", path));
}

bool open_key_log(const char *path, FILE **log) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (descriptor < 0 || !(*log = fdopen(descriptor, "a"))) {
        return tls_fail("cannot write %s: %m", path);
    }
    setlinebuf(*log);
    return true;
}

struct bytes alpn_list(const struct tls_settings *settings) {
    const size_t framing = 6; /* the extension's type and two lengths */
    size_t padding = settings->is_server ? 0 : settings->hello_padding;
    bool is_h1 = strcmp(settings->protocol, "h1") == 0;
    if (is_h1 && padding == 0) {
        return (struct bytes){0};
    }
    const char *name = is_h1 ? "http/1.1" : settings->protocol;
    size_t length = strlen(name);
    struct bytes list = {.size = is_h1 ? padding - framing : 1 + length + padding};
    list.data = memset(require_memory(malloc(list.size)), 'x', list.size);
    list.data[0] = length;
    memcpy(list.data + 1, name, length);
    for (size_t at = 1 + length; at < list.size; at += 1 + list.data[at]) {
        size_t room = list.size - at - 1;
        list.data[at] = room <= UINT8_MAX ? room : UINT8_MAX / 2; /* a name needs 2 bytes or more */
    }
    return list;
}

const char *protocol_named(const void *alpn, size_t size) {
    static const char *const names[][2] = {{"http/1.1", "h1"}, {"h2", "h2"}, {"h3", "h3"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (size == strlen(names[i][0]) && memcmp(alpn, names[i][0], size) == 0) {
            return names[i][1];
        }
    }
    return size == 0 ? "h1" : "unknown";
}
