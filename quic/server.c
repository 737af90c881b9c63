/* A listener gets each client's first datagrams. The connection then has a socket of its own. */
#include "quic/server.h"

#include <string.h>

#include "common/process.h"
#include "common/require.h"
#include "common/stream.h"
#include "quic/endpoint.h"
#include "quic/responder.h"
#include "quic/retry.h"
#include "server/report.h"

struct listener {
    struct watcher watcher;
    const struct profile *profile;
    uint32_t drops;
};

struct served {
    struct endpoint endpoint; /* first, so that callbacks can cast it to this struct */
    struct http3_responder responder;
    struct lag_clock clock;
    union address peer;
    struct lane *lane;
    uint32_t sample; /* the lane's sample number when this connection was accepted */
    int64_t handshake_cpu;
    LIST_ENTRY(served) list;
};

static LIST_HEAD(, served) on_lane[LANES], closed;

static void look(struct endpoint *endpoint) {
    struct served *served = (struct served *)endpoint;
    struct session *session = endpoint->session;
    if (served->handshake_cpu == 0 && session->http != NULL) {
        lag_update(&served->clock);
        served->handshake_cpu = served->clock.cpu;
        struct tls_facts facts = tls_describe(session->tls.connection);
        report_handshake(served->lane, &facts, session->tls.bytes_received,
                         session->tls.bytes_sent);
    }
}

/* quic_clean_up() frees the connection later, as the event loop may still hold an event for it. */
static void hang_up(struct endpoint *endpoint) {
    struct served *served = (struct served *)endpoint;
    endpoint_close(endpoint);
    if (endpoint->session->state == SESSION_FAILED) {
        report_failure(served->lane, "HTTP/3", endpoint->session->error);
    }
    served->lane->server.retransmissions += endpoint->session->resends.count;
    report_cpu(served->lane, served->clock.cpu, served->handshake_cpu);
    served->lane->server_connections--;
    responder_free(&served->responder);
    LIST_REMOVE(served, list);
    LIST_INSERT_HEAD(&closed, served, list);
}

static struct served *find(const struct listener *listener, const union address *peer) {
    struct served *each;
    LIST_FOREACH(each, &on_lane[address_lane(peer)], list) {
        if (each->responder.session.profile == listener->profile &&
            memcmp(&each->peer, peer, sizeof *peer) == 0) {
            break;
        }
    }
    return each;
}

static void send_retry(const struct listener *listener, const struct datagram *datagram,
                       const ngtcp2_pkt_hd *initial, struct lane *lane) {
    struct lag_clock clock = {.lane = &lane->lag, .end = SERVER};
    begin_datagram_turn(&clock, datagram->arrived_at);
    uint8_t retry[SMALLEST_DATAGRAM];
    size_t size = retry_write(retry, initial, &datagram->peer, sizeof datagram->peer);
    lag_begin_send(&clock);
    udp_answer(listener->watcher.descriptor, datagram, retry, size);
    lag_end_call(&clock);
}

static void serve(const struct profile *profile, const struct datagram *datagram,
                  const ngtcp2_pkt_hd *initial, const ngtcp2_cid *original_id, struct lane *lane) {
    /* Count the connection before reading `sample`, or the client could reuse the lane first. */
    lane->server_connections++;
    uint32_t sample = lane->sample;
    if (sample_has_ended(lane, sample)) {
        lane->server_connections--;
        return;
    }
    struct served *served = require_memory(malloc(sizeof *served));
    struct session *session = &served->responder.session;
    *served = (struct served){
        .endpoint = {.session = session, .clock = &served->clock, .look = look, .end = hang_up},
        .responder.session.profile = profile,
        .clock = {.lane = &lane->lag, .end = SERVER},
        .peer = datagram->peer,
        .lane = lane,
        .sample = sample,
    };
    LIST_INSERT_HEAD(&on_lane[lane - lanes], served, list);
    begin_datagram_turn(&served->clock, datagram->arrived_at);
    union address local = datagram->local;
    local.v4.sin_port = htons(profile->port);
    endpoint_open(&served->endpoint, udp_connected(&local, &datagram->peer));
    responder_begin(&served->responder);
    session_accept(session, initial, original_id, endpoint_now(&served->endpoint));
    endpoint_take(&served->endpoint, datagram);
}

static void greet(const struct listener *listener, const struct datagram *datagram) {
    struct lane *lane = &lanes[address_lane(&datagram->peer)];
    ngtcp2_pkt_hd initial;
    ngtcp2_cid original_id;
    if (ngtcp2_accept(&initial, datagram->data, datagram->size) != 0 ||
        initial.version != NGTCP2_PROTO_VER_V1) {
        return;
    }
    if (!listener->profile->quic.retry) {
        serve(listener->profile, datagram, &initial, NULL, lane);
    } else if (retry_check(&initial, &datagram->peer, sizeof datagram->peer, &original_id)) {
        serve(listener->profile, datagram, &initial, &original_id, lane);
    } else {
        send_retry(listener, datagram, &initial, lane);
    }
}

/* The kernel does not say whose datagram the listener dropped, so every lane gets possible lag. */
static void note_drops(struct listener *listener, uint32_t drops) {
    for (uint32_t lane = 0; drops != listener->drops && lane < lanes_used(); lane++) {
        lag_add_possible(&lanes[lane].lag, SECOND);
    }
    listener->drops = drops;
}

static void read_waiting(struct watcher *watcher) {
    struct listener *listener = (struct listener *)watcher;
    const struct datagram *datagrams;
    int count = require(udp_receive(watcher->descriptor, &datagrams), "receive a datagram");
    for (const struct datagram *each = datagrams; each < datagrams + count; each++) {
        note_drops(listener, each->drops);
        struct served *served = find(listener, &each->peer);
        if (served == NULL) {
            greet(listener, each);
        } else {
            begin_datagram_turn(&served->clock, each->arrived_at);
            endpoint_take(&served->endpoint, each);
        }
    }
}

void quic_listen(const struct profile *profile, const char *address) {
    session_check_profile(profile);
    union address local = address_from_text(address, profile->port);
    struct listener *listener = require_memory(malloc(sizeof *listener));
    *listener = (struct listener){
        .watcher = {.ready = read_waiting, .descriptor = udp_listener(&local)}, .profile = profile};
    loop_watch(&listener->watcher, EPOLLIN);
}

void quic_clean_up(void) {
    for (uint32_t lane = 0; lane < lanes_used(); lane++) {
        for (struct served *each = LIST_FIRST(&on_lane[lane]), *next; each != NULL; each = next) {
            next = LIST_NEXT(each, list);
            if (sample_has_ended(each->lane, each->sample)) {
                hang_up(&each->endpoint);
            }
        }
    }
    for (struct served *each; (each = LIST_FIRST(&closed)) != NULL; free(each)) {
        LIST_REMOVE(each, list);
    }
}
