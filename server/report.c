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
        .stapled = facts->ocsp_stapled,
        .bytes_up = bytes_up,
        .bytes_down = bytes_down,
    };
    COPY(first->group, facts->group);
    COPY(first->cipher, facts->cipher);
    COPY(first->signature, facts->signature);
    COPY(first->protocol, facts->protocol);
}

void report_cpu(struct lane *lane, int64_t cpu, int64_t handshake_cpu) {
    lane->server.cpu += cpu;
    /* A client that wants only the handshake leaves before its last flight has arrived. */
    lane->server.handshake_cpu = lane->server.handshake_cpu ?: handshake_cpu ?: cpu;
}

bool sample_has_ended(const struct lane *lane, uint32_t sample) {
    uint32_t current = lane->sample;
    return process_is_managed() && (current == NO_SAMPLE || current != sample);
}

void report_failure(struct lane *lane, const char *protocol, const char *cause) {
    if (lane->has_foreign_client) {
        COPY(lane->server.tls_failure, cause);
        return;
    }
    warnx("%s failed: %s", protocol, cause);
    if (process_is_managed()) {
        exit(EXIT_FAILURE);
    }
}
