/* A profile is one TLS set-up. Each is served on a port of its own, which identifies it. */
#pragma once

#include "common/options.h"
#include "tls/tls.h"

struct quic_settings {
    const char *congestion;
    long initial_datagram; /* client: the size of its datagrams until the handshake is done */
    bool retry;            /* the server sends Retry, and the client expects one */
};

struct profile {
    long port;
    struct tls_settings settings;
    const char *signature; /* client: the scheme that the server must sign with */
    struct quic_settings quic;
    struct tls_config *config;
    struct profile *next;
};

/* Reads the command line, which may hold `own_options` too, and loads the profiles that it gives.
 * Privileges are dropped first, since loading a provider runs its code. */
struct profile *profiles_from_arguments(bool is_server, const struct program_option *own_options,
                                        const char *summary, int count, char **arguments);

struct profile *profile_from_line(bool is_server, const char *line);
struct profile *profile_on_port(long port);
