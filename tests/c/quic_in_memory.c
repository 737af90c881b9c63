/* Runs a QUIC client and server against each other over a seeded, hostile link, on a made-up clock.
 * Usage: fuzz_quic CLIENT_PROFILE SERVER_PROFILE SEED ROUNDS
 *
 * Even rounds lose, repeat, reorder and garble datagrams, and the response must still arrive. Odd
 * rounds change packets before they are sealed, so that the frames' parsers see the changes. */
#include <assert.h>
#include <openssl/aead.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "quic/requester.h"
#include "quic/responder.h"
#include "quic/retry.h"

#define ONE_WAY (20 * MILLISECOND)
#define MOST_IN_TRANSIT 4096
#define MOST_STEPS 20000
#define REQUESTS 3

struct in_transit {
    bool to_server;
    int64_t arrives_at;
    size_t size;
    uint8_t *data; /* exactly `size` bytes, so that a read past them is caught */
};

static struct in_transit wire[MOST_IN_TRANSIT];
static size_t count;
static int64_t now;
static int harm_percent, mutation_percent, done;
static struct requester client;
static struct http3_responder server;
static bool has_server;

static bool chance(int percent) {
    return rand() % 100 < percent;
}

static void mutate(uint8_t *data, size_t size) {
    /* Most of a packet is body or padding, and its structure is near the start. */
    for (int changes = 1 + rand() % 3; changes > 0 && size > 0; changes--) {
        data[rand() % (chance(70) ? MIN(size, 48) : size)] ^= chance(50) ? 1 << rand() % 8 : rand();
    }
}

__typeof__(EVP_AEAD_CTX_seal) __real_EVP_AEAD_CTX_seal, __wrap_EVP_AEAD_CTX_seal;

int __wrap_EVP_AEAD_CTX_seal(const EVP_AEAD_CTX *key, uint8_t *result, size_t *written,
                             size_t capacity, const uint8_t *nonce, size_t nonce_size,
                             const uint8_t *text, size_t size, const uint8_t *header,
                             size_t header_size) {
    if (result == text && chance(mutation_percent)) {
        mutate(result, size);
    }
    return __real_EVP_AEAD_CTX_seal(key, result, written, capacity, nonce, nonce_size, text, size,
                                    header, header_size);
}

static struct in_transit *add(bool to_server, const uint8_t *data, size_t size) {
    assert(count < MOST_IN_TRANSIT);
    int64_t delay = ONE_WAY + (chance(harm_percent) ? rand() % (3 * ONE_WAY) : 0);
    wire[count] =
        (struct in_transit){to_server, now + delay, size, memcpy(malloc(size), data, size)};
    return &wire[count++];
}

static void carry(bool to_server, const uint8_t *data, size_t size) {
    if (!chance(harm_percent)) {
        add(to_server, data, size);
    }
    if (chance(harm_percent)) {
        add(to_server, data, size);
    }
    if (chance(harm_percent)) {
        struct in_transit *garbled = add(to_server, data, chance(50) ? size : 1 + rand() % size);
        mutate(garbled->data, garbled->size);
    }
}

static void flush(struct session *session) {
    uint8_t data[LARGEST_DATAGRAM];
    requester_submit(&client);
    for (size_t size;
         session->state == SESSION_OPEN && (size = session_write(session, data, now));) {
        carry(session == &client.session, data, size);
    }
}

static void greet(const struct in_transit *datagram) {
    static const char peer[] = "peer";
    ngtcp2_pkt_hd initial;
    ngtcp2_cid original_id;
    bool retries = server.session.profile->quic.retry;
    if (ngtcp2_accept(&initial, datagram->data, datagram->size) != 0 ||
        initial.version != NGTCP2_PROTO_VER_V1) {
        return;
    }
    if (retries && !retry_check(&initial, peer, sizeof peer, &original_id)) {
        uint8_t retry[SMALLEST_DATAGRAM];
        carry(false, retry, retry_write(retry, &initial, peer, sizeof peer));
        return;
    }
    responder_begin(&server);
    session_accept(&server.session, &initial, retries ? &original_id : NULL, now);
    has_server = true;
}

static struct session fresh_session(const struct profile *profile) {
    return (struct session){.profile = profile, .datagram_size = LARGEST_DATAGRAM};
}

static void end_server(void) {
    if (has_server) {
        responder_free(&server);
    }
    server.session = fresh_session(server.session.profile);
    has_server = false;
}

static void deliver(size_t index) {
    struct in_transit datagram = wire[index];
    memmove(&wire[index], &wire[index + 1], (--count - index) * sizeof *wire);
    if (datagram.to_server && !has_server) {
        greet(&datagram);
    }
    struct session *session = datagram.to_server ? &server.session : &client.session;
    if (session->quic != NULL) {
        session_receive(session, datagram.data, datagram.size, now);
        flush(session);
    }
    free(datagram.data);
    if (server.session.state == SESSION_IDLE) {
        end_server(); /* its first packet was garbled */
    }
}

/* Handles the next event. False if there is none. */
static bool step(void) {
    struct session *timed = &client.session;
    if (has_server && session_deadline(&server.session) < session_deadline(timed)) {
        timed = &server.session;
    }
    int64_t next = session_deadline(timed);
    size_t first = count;
    for (size_t index = count; index-- > 0;) {
        if (wire[index].arrives_at <= next) {
            next = wire[first = index].arrives_at;
        }
    }
    if (next > 3600 * SECOND) {
        return false;
    }
    now = MAX(now, next);
    if (first < count) {
        deliver(first);
    } else {
        session_expire(timed, now);
        flush(timed);
    }
    return true;
}

static void hear(struct requester *requester, enum connection_event event, struct fetch *fetch) {
    assert(requester == &client);
    assert(event != RESPONSE_DONE || (fetch->status == 200 && fetch->received == fetch->size));
    done += event == RESPONSE_DONE;
}

static bool is_going(void) {
    return done < REQUESTS && client.session.state == SESSION_OPEN &&
           server.session.state == SESSION_OPEN;
}

/* Returns whether every response arrived. */
static bool exchange(const struct profile *profile) {
    struct fetch fetches[REQUESTS] = {{.size = 1}, {.size = rand() % 60000}, {.size = 3000}};
    client = (struct requester){.session = fresh_session(profile), .hear = hear};
    requester_begin(&client);
    for (size_t index = 0; index < REQUESTS; index++) {
        requester_add(&client, &fetches[index]);
    }
    now = SECOND, done = 0;
    session_connect(&client.session, now);
    flush(&client.session);
    for (int steps = 0; is_going() && step(); steps++) {
        assert(steps < MOST_STEPS);
    }
    uint8_t farewell[LARGEST_DATAGRAM];
    session_write_close(&client.session, farewell, now);
    requester_free(&client);
    end_server();
    while (count > 0) {
        free(wire[--count].data);
    }
    return done == REQUESTS;
}

int main(int argument_count, char **arguments) {
    assert(argument_count == 5 && tls_start());
    const struct profile *profile = profile_from_line(false, arguments[1]);
    server.session = fresh_session(profile_from_line(true, arguments[2]));
    srand(atoi(arguments[3]));
    int completed[2] = {0};
    for (int round = 0; round < atoi(arguments[4]); round++) {
        harm_percent = round % 2 ? 2 : rand() % 20;
        mutation_percent = round % 2 ? 1 + rand() % 15 : 0;
        completed[round % 2] += exchange(profile);
    }
    printf("{\"harmed\": %d, \"mutated\": %d}\n", completed[0], completed[1]);
}
