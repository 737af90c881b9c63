#include "client/sample.h"

#include <sys/queue.h>

#include "client/connection.h"
#include "client/row.h"
#include "client/verify.h"
#include "common/require.h"

struct sample {
    struct job job;
    struct lane *lane;
    struct connection *connection; /* NULL while another program uses the lane */
    int64_t started_at;
    struct row row;
    TAILQ_ENTRY(sample) list;
};

TAILQ_HEAD(samples, sample);
static struct samples running = TAILQ_HEAD_INITIALIZER(running); /* oldest first */
static struct samples finished = TAILQ_HEAD_INITIALIZER(finished);
static bool any_failed;

static int64_t lag_so_far(const struct sample *sample) {
    const struct connection *connection = sample->connection;
    int64_t elapsed = connection->clock.now - sample->started_at;
    return lag_of_sample(&connection->clock, elapsed, connection->round_trip);
}

static void note_end(struct sample *sample) {
    struct connection *connection = sample->connection;
    connection->protocol->finish(connection);
    if (sample->row.last_byte == 0) {
        lag_note_failure(&sample->lane->lag);
        any_failed = true;
    }
    sample->row.lag = lag_so_far(sample);
    sample->row.cpu = connection->clock.cpu;
    sample->row.retransmissions = connection->retransmissions;
}

static void finish(struct sample *sample, const char *status) {
    sample->row.status = status;
    sample->row.elapsed = clock_now() - sample->started_at;
    if (sample->connection != NULL) {
        note_end(sample);
    }
    /* The lane is released first, so that the reset that closes the connection is not delayed. */
    lane_release(sample->lane);
    if (sample->connection != NULL) {
        sample->connection->protocol->close(sample->connection);
    }
    TAILQ_REMOVE(&running, sample, list);
    TAILQ_INSERT_TAIL(&finished, sample, list);
}

static void note_handshake(struct sample *sample, int64_t time) {
    const struct connection *connection = sample->connection;
    struct row *row = &sample->row;
    row->handshake = time;
    row->handshake_lag = lag_so_far(sample);
    row->wait_share = lag_wait_share(&sample->lane->lag, connection->round_trip);
    row->handshake_cpu = connection->clock.cpu;
    row->handshake_bytes_up = connection->handshake_bytes_up;
    row->handshake_bytes_down = connection->handshake_bytes_down;
    row->facts = connection->facts;
    verify_handshake(&sample->job, &row->facts, time);
    if (sample->job.size == 0) {
        row->first_byte = row->last_byte = time;
        finish(sample, "ok");
    }
}

static void hear(struct connection *connection, enum connection_event event) {
    struct sample *sample = connection->settings.owner;
    int64_t time = connection->clock.now - sample->started_at;
    if (time > sample->job.timeout) {
        finish(sample, "timeout");
        return;
    }
    switch (event) {
    case CONNECTED:
        sample->row.tcp = time;
        sample->row.tcp_setup = connection->tcp;
        break;
    case HANDSHAKE_DONE:
        note_handshake(sample, time);
        break;
    case FIRST_BYTE:
        sample->row.first_byte = time;
        break;
    case RESPONSE_DONE:
        sample->row.last_byte = time;
        finish(sample, "ok");
        break;
    case FAILED:
        finish(sample, connection->failure);
    }
}

static void connect_to_server(struct sample *sample) {
    const struct job *job = &sample->job;
    const struct protocol *protocol = &http1;
    sample->connection = protocol->create(&(struct connection_settings){
        job->profile, job->source, job->destination, job->fetches_ticket, hear, sample});
    protocol->request(sample->connection, job->size);
    sample->started_at = protocol->open(sample->connection);
}

void sample_start(const struct job *job) {
    struct sample *sample = require_memory(calloc(1, sizeof *sample));
    sample->job = *job;
    sample->row.lane = lane_number(job->source.sin_addr);
    sample->lane = lane_hold(sample->row.lane, job->seed);
    sample->started_at = clock_now();
    TAILQ_INSERT_TAIL(&running, sample, list);
    if (!job->only_holds) {
        connect_to_server(sample);
    }
}

void samples_tend(void) {
    int64_t now = clock_now();
    struct sample *oldest;
    while ((oldest = TAILQ_FIRST(&running)) && now - oldest->started_at > oldest->job.timeout) {
        finish(oldest, "timeout");
    }
    for (struct sample *sample = TAILQ_FIRST(&finished), *next; sample != NULL; sample = next) {
        next = TAILQ_NEXT(sample, list);
        if (sample->lane->server_connections == 0) {
            row_print(&sample->row, &sample->lane->server);
            TAILQ_REMOVE(&finished, sample, list);
            free(sample);
        }
    }
}

bool samples_in_flight(void) {
    return !TAILQ_EMPTY(&running) || !TAILQ_EMPTY(&finished);
}

bool samples_all_succeeded(void) {
    return !any_failed;
}
