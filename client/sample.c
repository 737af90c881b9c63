#include "client/sample.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>

#include "client/load.h"
#include "common/require.h"

struct sample {
    struct job job;
    struct lane *lane;
    struct load *load; /* NULL if another program uses the lane */
    int64_t started_at;
    struct row row;
    TAILQ_ENTRY(sample) list;
};

TAILQ_HEAD(samples, sample);
static struct samples running = TAILQ_HEAD_INITIALIZER(running); /* oldest first */
static struct samples stopped = TAILQ_HEAD_INITIALIZER(stopped);
static struct samples released = TAILQ_HEAD_INITIALIZER(released);
static bool any_failed;

static void move(struct sample *sample, struct samples *from, struct samples *to) {
    TAILQ_REMOVE(from, sample, list);
    TAILQ_INSERT_TAIL(to, sample, list);
}

static void stop(void *owner, const char *status) {
    struct sample *sample = owner;
    sample->row.status = status;
    sample->row.elapsed = clock_now() - sample->started_at;
    if (sample->load != NULL) {
        load_stop(sample->load, &sample->row);
        any_failed |= strcmp(status, "ok") != 0;
    } else {
        sample->row.lag =
            lag_of_held_lane(&sample->lane->lag, sample->row.elapsed, sample->job.round_trip);
    }
    sample->row.slow_start_lag =
        lag_of_slow_start(&sample->lane->lag, sample->row.elapsed, sample->job.round_trip);
    move(sample, &running, &stopped);
}

void sample_start(const struct job *job) {
    struct sample *sample = require_memory(calloc(1, sizeof *sample));
    sample->job = *job;
    sample->row.lane = address_lane(&job->source);
    sample->row.only_holds = job->only_holds;
    sample->lane = lane_hold(sample->row.lane, job->seed, job->round_trip);
    sample->lane->lag.ignores_slow_start = job->ignores_slow_start;
    sample->lane->has_foreign_client = job->only_holds;
    sample->started_at = clock_now();
    TAILQ_INSERT_TAIL(&running, sample, list);
    if (job->only_holds) {
        printf("{\"held\": %" PRIu32 "}\n", sample->row.lane);
    } else {
        sample->load = load_start(&sample->job, sample->lane, stop, sample);
        sample->started_at = load_started_at(sample->load);
    }
}

void sample_release(uint32_t lane) {
    struct sample *sample;
    TAILQ_FOREACH(sample, &running, list) {
        if (sample->row.lane == lane && sample->job.only_holds) {
            stop(sample, "ok");
            return;
        }
    }
}

/* The lane goes first, so that the resets that close the connections are not delayed. */
static void release(struct sample *sample) {
    lane_release(sample->lane);
    if (sample->load != NULL) {
        load_free(sample->load, &sample->row);
    }
    move(sample, &stopped, &released);
}

static void print_reported(void) {
    for (struct sample *sample = TAILQ_FIRST(&released), *next; sample != NULL; sample = next) {
        next = TAILQ_NEXT(sample, list);
        if (sample->lane->server_connections == 0) {
            row_print(&sample->row, &sample->lane->server);
            TAILQ_REMOVE(&released, sample, list);
            free(sample->row.waterfall);
            free(sample);
        }
    }
}

void samples_tend(void) {
    loads_start_due();
    int64_t now = clock_now();
    struct sample *oldest;
    while ((oldest = TAILQ_FIRST(&running)) && now - oldest->started_at > oldest->job.timeout) {
        stop(oldest, "timeout");
    }
    while (!TAILQ_EMPTY(&stopped)) {
        release(TAILQ_FIRST(&stopped));
    }
    print_reported();
}

bool samples_in_flight(void) {
    return !TAILQ_EMPTY(&running) || !TAILQ_EMPTY(&released);
}

bool samples_all_succeeded(void) {
    return !any_failed;
}
