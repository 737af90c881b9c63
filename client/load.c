#include "client/load.h"

#include <sys/param.h>

#include "client/pool.h"
#include "client/verify.h"
#include "client/waterfall.h"
#include "common/require.h"

#define LARGEST_PAUSE_SHIFT (5 * MILLISECOND)

struct pause {
    struct load *load; /* NULL unless the pause is running */
    int64_t ends_at, ideal_end;
    TAILQ_ENTRY(pause) list;
};

struct load {
    struct pool pool;
    const struct job *job;
    struct lag_clock clock;
    int64_t round_trip;
    void (*end)(void *owner, const char *status);
    void *owner;
    bool has_stopped;
    long done;
    int64_t last_byte;
    struct pause pauses[]; /* one before each request */
};

static TAILQ_HEAD(pauses, pause) pauses = TAILQ_HEAD_INITIALIZER(pauses); /* earliest end first */

static void start_request(struct load *load, long number) {
    pool_request(&load->pool, number, load->job->size ?: load->job->page->requests[number].size);
}

static void begin_pause(struct load *load, long number, int64_t length) {
    struct pause *pause = &load->pauses[number], *before = TAILQ_LAST(&pauses, pauses);
    *pause = (struct pause){load, load->clock.now + length, load->clock.ideal_now + length, {0}};
    while (before != NULL && before->ends_at > pause->ends_at) {
        before = TAILQ_PREV(before, pauses, list);
    }
    if (before == NULL) {
        TAILQ_INSERT_HEAD(&pauses, pause, list);
    } else {
        TAILQ_INSERT_AFTER(&pauses, before, pause, list);
    }
}

static void end_pause(struct pause *pause) {
    if (pause->load != NULL) {
        TAILQ_REMOVE(&pauses, pause, list);
        pause->load = NULL;
    }
}

int64_t loads_next_start(void) {
    return TAILQ_EMPTY(&pauses) ? INT64_MAX : TAILQ_FIRST(&pauses)->ends_at;
}

void loads_start_due(void) {
    for (int64_t now = clock_now(); loads_next_start() <= now;) {
        struct pause *pause = TAILQ_FIRST(&pauses);
        struct load *load = pause->load;
        end_pause(pause);
        lag_begin_timed_turn(&load->clock, pause->ideal_end);
        start_request(load, pause - load->pauses);
    }
}

/* A browser's pauses vary, and a few milliseconds decide which connection's packets meet in the
 * queue. One fixed order would give one of many possible times, with a narrow interval. */
static void draw_pause_shifts(struct load *load) {
    uint64_t seed = load->job->seed;
    unsigned short state[] = {seed, seed >> 16, seed >> 32};
    for (long origin = 0; origin < load->job->page->origins; origin++) {
        load->pool.origins[origin].pause_shift = 2 * erand48(state) - 1;
    }
}

/* The requests to one origin keep their order. */
static int64_t varied_pause(const struct load *load, const struct page_request *request) {
    double shift = load->pool.origins[request->origin].pause_shift;
    return request->pause + (int64_t)(shift * MIN(request->pause / 2, LARGEST_PAUSE_SHIFT));
}

static void start_followers(struct load *load, long finished) {
    const struct page *page = load->job->page;
    for (long index = finished + 1; index < page->count; index++) {
        const struct page_request *step = &page->requests[index];
        if (step->after == finished && step->pause == 0) {
            start_request(load, index);
        } else if (step->after == finished) {
            begin_pause(load, index, varied_pause(load, step));
        }
    }
}

static int64_t lag_so_far(const struct load *load) {
    return lag_of_sample(&load->clock, pool_time(&load->pool), load->round_trip);
}

static void complete(struct load *load) {
    load->last_byte = pool_time(&load->pool);
    load->end(load->owner, "ok");
}

static void note_handshake(struct load *load, struct pooled_connection *pooled) {
    const struct connection *connection = pooled->connection;
    struct handshake *handshake = &pooled->handshake;
    handshake->done = pool_time(&load->pool);
    handshake->lag = lag_so_far(load);
    handshake->wait_share = lag_wait_share(load->clock.lane, load->round_trip);
    handshake->cpu = load->clock.cpu - handshake->cpu_before;
    handshake->bytes_up = connection->handshake_bytes_up;
    handshake->bytes_down = connection->handshake_bytes_down;
    handshake->facts = connection->facts;
    handshake->quic = connection->quic;
    verify_handshake(load->job, &handshake->facts, handshake->done - handshake->opened);
    if (load->job->page->count == 0) {
        complete(load);
    } else {
        pool_dispatch(&load->pool, pooled->origin);
    }
}

static void note_response(struct load *load, struct pooled_request *request) {
    struct pooled_connection *carrier = request->carrier;
    request->last_byte = pool_time(&load->pool);
    carrier->in_flight--;
    if (++load->done == load->job->page->count) {
        complete(load);
    } else {
        pool_dispatch(&load->pool, carrier->origin);
        start_followers(load, request - load->pool.requests);
    }
}

/* A server may close a connection that is idle. The origin's next request opens another. */
static void note_failure(struct load *load, struct pooled_connection *pooled) {
    pooled->has_failed = true;
    if (pooled->in_flight > 0 || pooled->handshake.done == 0) {
        load->end(load->owner, pooled->connection->failure);
    }
}

static void hear(struct connection *connection, enum connection_event event, struct fetch *fetch) {
    struct pooled_connection *pooled = connection->settings.owner;
    struct load *load = (struct load *)pooled->pool;
    struct pooled_request *request = (struct pooled_request *)fetch;
    int64_t time = pool_time(&load->pool);
    if (!load->has_stopped && time > load->job->timeout) {
        load->end(load->owner, "timeout");
    }
    if (load->has_stopped) {
        return;
    }
    /* Later connections also measure the queue that the page itself has filled. */
    load->round_trip = load->round_trip ?: connection->round_trip;
    switch (event) {
    case CONNECTED:
        pooled->handshake.connected = time;
        pooled->handshake.tcp = connection->tcp;
        break;
    case HANDSHAKE_DONE:
        note_handshake(load, pooled);
        break;
    case FIRST_BYTE:
        request->first_byte = time;
        break;
    case RESPONSE_DONE:
        note_response(load, request);
        break;
    case FAILED:
        note_failure(load, pooled);
    }
}

struct load *load_start(const struct job *job, struct lane *lane,
                        void (*end)(void *owner, const char *status), void *owner) {
    long count = job->page->count;
    struct load *load = require_memory(calloc(1, sizeof *load + count * sizeof *load->pauses));
    *load = (struct load){
        .job = job, .clock = {.lane = &lane->lag, .end = CLIENT}, .end = end, .owner = owner};
    struct connection_settings settings = {
        job->profile, job->source, job->destination, job->fetches_ticket, &load->clock, hear, NULL};
    pool_begin(&load->pool, &settings, job->page);
    draw_pause_shifts(load);
    if (count == 0) {
        pool_connect(&load->pool);
    } else {
        start_followers(load, AT_START);
    }
    return load;
}

int64_t load_started_at(const struct load *load) {
    return load->pool.started_at;
}

void load_stop(struct load *load, struct row *row) {
    const struct page *page = load->job->page;
    load->has_stopped = true;
    for (long index = 0; index < page->count; index++) {
        end_pause(&load->pauses[index]);
    }
    if (load->last_byte == 0) {
        lag_note_failure(load->clock.lane);
    }
    const struct pooled_request *document = &load->pool.requests[page->document];
    row->handshake = (document->carrier ?: load->pool.connections[0])->handshake;
    row->first_byte = page->count > 0 ? document->first_byte : load->last_byte;
    row->last_byte = load->last_byte;
    row->lag = lag_so_far(load);
    row->cpu = load->clock.cpu;
    row->connections = load->pool.count;
}

void load_free(struct load *load, struct row *row) {
    if (load->job->prints_waterfall) {
        row->waterfall = waterfall_as_json(&load->pool);
    }
    row->retransmissions = pool_end(&load->pool);
    free(load);
}
