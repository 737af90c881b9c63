#include "server/report.h"

#include <stdio.h>

#include "common/process.h"
#include "common/require.h"

#define COPY(field, text) snprintf(field, sizeof field, "%s", text)

void report_handshake(struct lane *lane, const struct tls_facts *facts, long bytes_up,
                      long bytes_down) {
    if (lane->server.connections++ > 0) {
        return;
    }
    struct reported_handshake *first = &lane->server.first;
    *first = (struct reported_handshake){
        .resumed = facts->resumed,
        .retried = facts->retried,
        .bytes_up = bytes_up,
        .bytes_down = bytes_down,
    };
    COPY(first->group, facts->group);
    COPY(first->cipher, facts->cipher);
    COPY(first->signature, facts->signature);
    COPY(first->protocol, facts->protocol);
}

void report_tls_failure(struct lane *lane) {
    if (lane->has_foreign_client) {
        COPY(lane->server.tls_failure, tls_error());
        return;
    }
    warnx("TLS failed: %s", tls_error());
    if (process_is_managed()) {
        exit(EXIT_FAILURE);
    }
}
