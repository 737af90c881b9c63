#include "client/job.h"

#include <sys/param.h>
#include <sys/queue.h>

#include "common/require.h"
#include "common/stream.h"

struct waiting_job {
    struct job job;
    STAILQ_ENTRY(waiting_job) queue;
};

static STAILQ_HEAD(, waiting_job) waiting = STAILQ_HEAD_INITIALIZER(waiting);
static int64_t earliest_start;

void job_choose_page(struct job *job, const char *path, long requests) {
    job->page = path ? page_from_file(path) : page_of_repeats(job->size > 0 ? requests : 0);
}

void jobs_add_line(char *line) {
    struct waiting_job *entry = require_memory(calloc(1, sizeof *entry));
    struct job *job = &entry->job;
    const char *source = "", *address = "", *page = NULL;
    long source_port = 0, port = 0, requests = 1;
    const struct program_option options[] = {
        {"source", .text = &source},
        {"source-port", .number = &source_port},
        {"address", .text = &address},
        {"port", .number = &port},
        {"size", .number = &job->size},
        {"requests", .number = &requests},
        {"page", .text = &page},
        {"waterfall", .flag = &job->prints_waterfall},
        {"seed", .number = &job->seed},
        {"timeout", .number = &job->timeout},
        {"start", .number = &job->start},
        {"gap", .number = &job->gap},
        {"round-trip", .number = &job->round_trip},
        {"ignore-slow-start", .flag = &job->ignores_slow_start},
        {"fetch-ticket", .flag = &job->fetches_ticket},
        {"only-hold", .flag = &job->only_holds},
        {0},
    };
    options_require_line(options, line);
    job_choose_page(job, page, requests);
    job->profile = profile_on_port(port);
    job->source = address_from_text(source, source_port);
    job->destination = address_from_text(address, port);
    STAILQ_INSERT_TAIL(&waiting, entry, queue);
}

int64_t jobs_next_start(void) {
    return STAILQ_EMPTY(&waiting) ? INT64_MAX
                                  : MAX(STAILQ_FIRST(&waiting)->job.start, earliest_start);
}

struct job jobs_take(int64_t now) {
    struct waiting_job *entry = STAILQ_FIRST(&waiting);
    STAILQ_REMOVE_HEAD(&waiting, queue);
    struct job job = entry->job;
    free(entry);
    /* After a stall, catch up by an eighth of each gap: bunched starts would delay each other. */
    earliest_start = now + job.gap / 8 * 7;
    return job;
}
