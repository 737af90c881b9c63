#include "client/row.h"

#include <inttypes.h>
#include <stdio.h>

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

static void print_tcp(const char *name, const struct tcp_setup *setup) {
    if (setup->mtu != 0) {
        printf(", \"%s\": [\"%s\", %" PRIu32 ", %" PRIu32 "]", name, setup->congestion, setup->mtu,
               setup->window);
    }
}

static void print_handshake(const struct row *row) {
    print_time("handshake", row->handshake);
    print_time("handshake_lag", row->handshake_lag);
    printf(", \"wait_share\": %.2f", row->wait_share);
    print_time("client_handshake_cpu", row->handshake_cpu);
    printf(", \"negotiated_group\": \"%s\", \"negotiated_signature\": \"%s\"", row->facts.group,
           row->facts.signature);
    printf(", \"handshake_bytes_up\": %ld, \"handshake_bytes_down\": %ld", row->handshake_bytes_up,
           row->handshake_bytes_down);
}

static void print_server(const struct server_report *server) {
    print_time("server_cpu", server->cpu);
    print_reached("server_handshake_cpu", server->handshake_cpu);
    printf(", \"retransmissions_down\": %" PRIu32, server->retransmissions);
    print_tcp("server_tcp", &server->tcp);
}

void row_print(const struct row *row, const struct server_report *server) {
    printf("{\"lane\": %" PRIu32 ", \"status\": \"%s\"", row->lane, row->status);
    print_reached("tcp", row->tcp);
    if (row->handshake != 0) {
        print_handshake(row);
    }
    print_reached("ttfb", row->first_byte);
    print_reached("ttlb", row->last_byte);
    print_time("elapsed", row->elapsed);
    print_time("lag", row->lag);
    print_time("client_cpu", row->cpu);
    printf(", \"retransmissions_up\": %" PRIu32, row->retransmissions);
    print_tcp("client_tcp", &row->tcp_setup);
    if (server->cpu != 0) {
        print_server(server);
    }
    puts("}");
}
