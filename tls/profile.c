#include "tls/profile.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/lines.h"
#include "common/process.h"
#include "common/require.h"

static struct profile *profiles;

/* The command line's profile is also the default for those in a file. */
static struct profile given = {
    .port = 4433,
    .settings = {.cipher = "TLS_AES_128_GCM_SHA256", .resumption = "none", .protocol = "h1"},
    .quic = {.congestion = "cubic", .initial_datagram = 1200},
};

static const struct program_option profile_options[] = {
    {"port", "the server's port (4433)", .number = &given.port},
    {"group", "the one key exchange group", .text = &given.settings.group},
    {"cipher", "the one cipher suite (TLS_AES_128_GCM_SHA256)", .text = &given.settings.cipher},
    {"protocol", "h1, h2 or h3 (h1)", .text = &given.settings.protocol},
    {"chain", "PEM file of the certificates to send", .text = &given.settings.chain},
    {"key", "PEM file of their private key", .text = &given.settings.key},
    {"root", "PEM file that verifies the peer", .text = &given.settings.root},
    {"ocsp", "DER file of the server's stapled response", .text = &given.settings.ocsp},
    {"resumption", "none, ticket or 0rtt (none)", .text = &given.settings.resumption},
    {"record-size", "the largest record to send", .number = &given.settings.record_size},
    {"providers", "OpenSSL providers, separated by colons", .text = &given.settings.providers},
    {"key-log", "file to append the TLS secrets to", .text = &given.settings.key_log},
    {"host", "client: the name that the server must prove", .text = &given.settings.host},
    {"signature", "client: the scheme that it must sign with", .text = &given.signature},
    {"first-share", "client: the group to guess", .text = &given.settings.first_share},
    {"second-share", "client: a curve to guess too", .text = &given.settings.second_share},
    {"hello-padding", "client: bytes to add to its hello", .number = &given.settings.hello_padding},
    {"congestion", "h3: cubic, reno or bbr (cubic)", .text = &given.quic.congestion},
    {"initial-datagram", "h3 client: bytes in its first datagrams (1200)",
     .number = &given.quic.initial_datagram},
    {"quic-retry", "h3: the server sends Retry", .flag = &given.quic.retry},
    {0},
};

static void require_given(const char *value, const char *option) {
    if (value == NULL) {
        errx(EXIT_USAGE, "--%s is required; see --help", option);
    }
}

static void add_given(void) {
    require_given(given.settings.group, "group");
    if (given.settings.is_server) {
        require_given(given.settings.chain, "chain");
        require_given(given.settings.key, "key");
    } else {
        require_given(given.settings.root, "root");
        require_given(given.settings.host, "host");
    }
    struct profile *profile = require_memory(malloc(sizeof *profile));
    *profile = given;
    profile->config = tls_config_new(&profile->settings);
    if (profile->config == NULL) {
        errx(EXIT_FAILURE, "%s", tls_error());
    }
    profile->next = profiles;
    profiles = profile;
}

struct profile *profile_from_line(bool is_server, const char *line) {
    struct profile defaults = given;
    given.settings.is_server = is_server;
    options_require_line(profile_options, require_memory(strdup(line)));
    add_given();
    given = defaults;
    return profiles;
}

static void add_line(char *line) {
    profile_from_line(given.settings.is_server, line);
}

static void add_file(const char *path) {
    struct lines lines = {.descriptor = require(open(path, O_RDONLY), "open the profiles")};
    while (lines_read(&lines, add_line)) {
    }
    close(lines.descriptor);
}

static void print_line(const char *text) {
    puts(text);
}

struct profile *profiles_from_arguments(bool is_server, const struct program_option *own_options,
                                        const char *summary, int count, char **arguments) {
    bool list_groups = false, version = false;
    const char *path = NULL;
    const struct program_option options[] = {
        {.include = profile_options},
        {"list-groups", "print the groups on offer", .flag = &list_groups},
        {"version", "print the TLS library's version", .flag = &version},
        {"profiles", "testbed: a file with a line of TLS options for each port", .text = &path},
        {.include = own_options},
        {.include = process_options},
        {0},
    };
    given.settings.is_server = is_server;
    options_from_arguments(options, summary, count, arguments);
    process_drop_privileges();
    if (!tls_start() || (list_groups && !tls_each_group(given.settings.providers, print_line))) {
        errx(EXIT_FAILURE, "%s", tls_error());
    }
    if (version) {
        puts(tls_library_version());
    }
    if (version || list_groups) {
        exit(EXIT_SUCCESS);
    }
    if (path != NULL) {
        add_file(path);
    } else {
        add_given();
    }
    return profiles;
}

struct profile *profile_on_port(long port) {
    for (struct profile *profile = profiles; profile != NULL; profile = profile->next) {
        if (profile->port == port) {
            return profile;
        }
    }
    errx(EXIT_USAGE, "no profile has port %ld", port);
}
