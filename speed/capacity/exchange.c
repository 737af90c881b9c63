#include "speed/capacity/exchange.h"

#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/require.h"

enum {
    PIECE = 16384,
    REQUEST_SIZE = 64,
    PATTERN_PERIOD = 251
};

struct party {
    bool is_server;
    struct pipe_end end;
    struct tls_connection *tls;
    bool is_established;
    size_t to_send;
    size_t to_receive;
    size_t sent;
    size_t received;
    int turns;
    int64_t cpu;
};

/* The test data from `offset` on. PIECE bytes of it can be read. */
static const char *pattern(size_t offset) {
    static char bytes[PATTERN_PERIOD + PIECE];
    for (size_t i = 0; bytes[sizeof bytes - 1] == 0; i++) {
        bytes[i] = 1 + i % PATTERN_PERIOD;
    }
    return bytes + offset % PATTERN_PERIOD;
}

static enum tls_status shake_hands(struct party *party, struct exchange *exchange) {
    enum tls_status status = tls_handshake(party->tls);
    party->is_established = status == TLS_DONE;
    if (party->is_established && !party->is_server) {
        const struct pipe *up = party->end.out;
        exchange->facts = tls_describe(party->tls);
        exchange->bytes_up = up->bytes_taken + (up->end - up->start);
        exchange->bytes_down = party->end.in->bytes_taken;
        exchange->handshake_round_trips = party->turns;
        party->sent = exchange->facts.early_data_accepted ? party->to_send : 0;
    }
    return status;
}

static enum tls_status send_piece(struct party *party) {
    size_t count = 0;
    enum tls_status status = tls_send(party->tls, pattern(party->sent),
                                      MIN(PIECE, party->to_send - party->sent), &count);
    party->sent += count;
    return status;
}

static enum tls_status receive_piece(struct party *party, struct exchange *exchange) {
    static char piece[PIECE];
    size_t count = 0;
    enum tls_status status = tls_receive(party->tls, piece, sizeof piece, &count);
    if (party->received + count > party->to_receive ||
        memcmp(piece, pattern(party->received), count) != 0) {
        errx(EXIT_FAILURE, "the bytes received are not those that were sent");
    }
    if (!party->is_server && party->received == 0) {
        exchange->first_byte_round_trips = count > 0 ? party->turns : 0;
    }
    party->received += count;
    return status;
}

static enum tls_status step(struct party *party, struct exchange *exchange) {
    if (!party->is_established) {
        return shake_hands(party, exchange);
    }
    bool may_send = !party->is_server || party->received == party->to_receive;
    return may_send && party->sent < party->to_send ? send_piece(party)
                                                    : receive_piece(party, exchange);
}

static void take_turn(struct party *party, struct exchange *exchange) {
    int64_t start = clock_cpu();
    enum tls_status status;
    do {
        status = step(party, exchange);
    } while (status == TLS_DONE);
    party->cpu += clock_cpu() - start;
    party->turns++;
    if (status == TLS_FAILED || status == TLS_CLOSED) {
        errx(EXIT_FAILURE, "the %s failed: %s", party->is_server ? "server" : "client",
             status == TLS_CLOSED ? "its peer closed the connection" : tls_error());
    }
}

static void open_party(struct party *party, struct tls_config *config) {
    pipe_reset(party->end.out);
    int64_t start = clock_cpu();
    party->tls = tls_connection_new(config, pipe_transport(&party->end));
    party->cpu = clock_cpu() - start;
    if (party->tls == NULL) {
        errx(EXIT_FAILURE, "%s", tls_error());
    }
}

/* Returns the party's total CPU time. */
static int64_t close_party(struct party *party) {
    if (!party->is_established || party->received < party->to_receive) {
        errx(EXIT_FAILURE, "the connection stalled");
    }
    int64_t start = clock_cpu();
    tls_connection_free(party->tls);
    return party->cpu + clock_cpu() - start;
}

struct exchange exchange_run(struct exchange_plan *plan) {
    size_t request_size = plan->size > 0 ? REQUEST_SIZE : 0;
    struct party client = {
        .end = {.in = &plan->down, .out = &plan->up},
        .to_send = request_size,
        .to_receive = plan->size,
    };
    struct party server = {
        .is_server = true,
        .end = {.in = &plan->up, .out = &plan->down},
        .to_send = plan->size,
        .to_receive = request_size,
    };
    open_party(&client, plan->client);
    open_party(&server, plan->server);
    if (plan->early) {
        tls_offer_early_data(client.tls, pattern(0), request_size);
    }
    struct exchange exchange = {0};
    for (long moved = -1; moved < plan->up.bytes_taken + plan->down.bytes_taken;) {
        moved = plan->up.bytes_taken + plan->down.bytes_taken;
        take_turn(&client, &exchange);
        take_turn(&server, &exchange);
    }
    exchange.client_cpu = close_party(&client);
    exchange.server_cpu = close_party(&server);
    return exchange;
}
