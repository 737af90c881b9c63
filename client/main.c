#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "client/load.h"
#include "client/sample.h"
#include "common/lines.h"
#include "common/process.h"
#include "common/require.h"
#include "common/stream.h"

static void take_line(char *line) {
    long lane = 0;
    const struct program_option release[] = {{"release", .number = &lane}, {0}};
    if (strncmp(line, "--release=", strlen("--release=")) == 0) {
        options_require_line(release, line);
        sample_release(lane);
    } else {
        jobs_add_line(line);
    }
}

static void read_jobs(struct watcher *watcher) {
    static struct lines lines = {.descriptor = STDIN_FILENO};
    if (!lines_read(&lines, take_line)) {
        loop_watch(watcher, 0);
    }
}

static void run_jobs(void) {
    struct watcher input = {.ready = read_jobs, .descriptor = STDIN_FILENO};
    loop_watch(&input, EPOLLIN);
    while (input.events != 0 || jobs_next_start() != INT64_MAX || samples_in_flight()) {
        process_turn(MIN(jobs_next_start(), loads_next_start()));
        samples_tend();
        int64_t now = clock_now();
        if (now >= jobs_next_start()) {
            struct job job = jobs_take(now);
            sample_start(&job);
        }
    }
}

static void run_alone(struct job job) {
    sample_start(&job);
    while (samples_in_flight()) {
        process_turn(loads_next_start());
        samples_tend();
    }
}

static void run_by_hand(struct job job, long count) {
    if (strcmp(job.profile->settings.resumption, "none") != 0) {
        struct job for_ticket = job;
        for_ticket.fetches_ticket = true;
        for_ticket.size = 1;
        job_choose_page(&for_ticket, NULL, 1);
        run_alone(for_ticket);
    }
    for (long made = 0; made < count; made++) {
        run_alone(job);
    }
}

int main(int argument_count, char **arguments) {
    const char *address = "127.0.0.1";
    long size = 0, requests = 1, count = 1, timeout_ms = 120000;
    const struct program_option options[] = {
        {"address", "the server's IP address (127.0.0.1)", .text = &address},
        {"size", "bytes to fetch; 0 stops after the handshake (0)", .number = &size},
        {"requests", "how many times to fetch them on each connection (1)", .number = &requests},
        {"count", "connections to make, one at a time (1)", .number = &count},
        {"timeout", "milliseconds allowed for each (120000)", .number = &timeout_ms},
        {0},
    };
    struct profile *profile = profiles_from_arguments(
        false, options, "Times TLS 1.3 connections, and prints a line of JSON for each.",
        argument_count, arguments);
    loop_open();
    process_say_ready();

    if (process_is_managed()) {
        run_jobs();
        return EXIT_SUCCESS;
    }
    struct job job = {
        .profile = profile,
        .source = address_from_text(strchr(address, ':') ? "::" : "0.0.0.0", 0),
        .destination = address_from_text(address, profile->port),
        .size = size,
        .timeout = MIN(timeout_ms, INT32_MAX) * MILLISECOND,
    };
    job_choose_page(&job, NULL, requests);
    run_by_hand(job, count);
    return samples_all_succeeded() ? EXIT_SUCCESS : EXIT_FAILURE;
}
