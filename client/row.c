#include "client/row.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"

static void print_time(const char *name, int64_t time) {
    printf(", \"%s_ms\": %" PRId64 ".%03" PRId64, name, time / MILLISECOND,
           time % MILLISECOND / MICROSECOND);
}

static void print_reached(const char *name, int64_t time) {
    if (time != 0) {
        print_time(name, time);
    }
}

static void print_count(const char *name, long count, bool is_known) {
    if (is_known) {
        printf(", \"%s\": %ld", name, count);
    }
}

static void print_tcp(const char *name, const struct tcp_setup *setup) {
    if (setup->mtu != 0) {
        printf(", \"%s\": [\"%s\", %" PRIu32 ", %" PRIu32 "]", name, setup->congestion, setup->mtu,
               setup->window);
    }
}

static void print_text(const char *name, const char *text) {
    printf(", \"%s\": \"", name);
    for (; *text != '\0'; text++) {
        putchar(isprint((unsigned char)*text) && !strchr("\"\\", *text) ? *text : '?');
    }
    putchar('"');
}

static void print_negotiated(const struct tls_facts *facts, long bytes_up, long bytes_down) {
    print_text("negotiated_group", facts->group);
    print_text("negotiated_signature", facts->signature);
    print_text("negotiated_protocol", facts->protocol);
    printf(", \"handshake_bytes_up\": %ld, \"handshake_bytes_down\": %ld", bytes_up, bytes_down);
}

static void print_handshake(const struct handshake *handshake) {
    print_time("handshake", handshake->done);
    print_time("handshake_lag", handshake->lag);
    printf(", \"wait_share\": %.2f", handshake->wait_share);
    print_time("client_handshake_cpu", handshake->cpu);
    print_negotiated(&handshake->facts, handshake->bytes_up, handshake->bytes_down);
    print_count("quic_flight_bytes", handshake->quic.size, handshake->quic.size > 0);
    print_count("quic_allowance_bytes", handshake->quic.allowance, handshake->quic.allowance > 0);
}

static void print_first_served(const struct reported_handshake *first) {
    struct tls_facts facts = {
        .group = first->group, .signature = first->signature, .protocol = first->protocol};
    print_negotiated(&facts, first->bytes_up, first->bytes_down);
    print_text("negotiated_cipher", first->cipher);
    printf(", \"resumed\": %s, \"retried\": %s", first->resumed ? "true" : "false",
           first->retried ? "true" : "false");
    printf(", \"stapled\": %s", first->stapled ? "true" : "false");
}

/* What our server saw of a client that is not ours. */
static void print_served(const struct server_report *server) {
    if (server->connections > 0) {
        print_first_served(&server->first);
    }
    if (server->tls_failure[0] != '\0') {
        print_text("tls_failure", server->tls_failure);
    }
}

static void print_server(const struct server_report *server) {
    print_time("server_cpu", server->cpu);
    print_reached("server_handshake_cpu", server->handshake_cpu);
    print_tcp("server_tcp", &server->tcp);
}

void row_print(const struct row *row, const struct server_report *server) {
    printf("{\"lane\": %" PRIu32 ", \"status\": \"%s\"", row->lane, row->status);
    print_reached("tcp", row->handshake.connected);
    if (row->handshake.done != 0) {
        print_handshake(&row->handshake);
    }
    if (row->only_holds) {
        print_served(server);
    }
    printf(", \"connections\": %ld", row->only_holds ? server->connections : row->connections);
    print_reached("ttfb", row->first_byte);
    print_reached("ttlb", row->last_byte);
    print_time("elapsed", row->elapsed);
    print_time("lag", row->lag);
    print_reached("slow_start_lag", row->slow_start_lag);
    print_time("client_cpu", row->cpu);
    print_count("retransmissions_up", row->retransmissions, true);
    print_count("retransmissions_down", server->retransmissions, server->cpu != 0);
    print_tcp("client_tcp", &row->handshake.tcp);
    if (server->cpu != 0) {
        print_server(server);
    }
    if (row->waterfall != NULL) {
        printf(", \"waterfall\": %s", row->waterfall);
    }
    puts("}");
}
