#include "client/page.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/lines.h"
#include "common/options.h"
#include "common/require.h"

#define LONGEST_PAUSE (3600 * SECOND)

struct page *page_new(void) {
    size_t size = sizeof(struct page) + MOST_REQUESTS * sizeof(struct page_request);
    struct page *page = require_memory(calloc(1, size));
    page->origins = 1;
    return page;
}

const char *page_add_line(struct page *page, char *line) {
    struct page_request request = {.after = AT_START};
    bool is_document = false;
    const struct program_option options[] = {
        {"origin", .number = &request.origin}, {"size", .number = &request.size},
        {"after", .number = &request.after},   {"pause", .number = &request.pause},
        {"document", .flag = &is_document},    {0},
    };
    const char *fault = options_from_line(options, line);
    if (fault != NULL) {
        return fault;
    }
    if (page->count == MOST_REQUESTS || request.origin > page->count ||
        request.after >= page->count || request.pause > (page->count > 0 ? LONGEST_PAUSE : 0)) {
        return "a request is out of range";
    }
    page->origins = MAX(page->origins, request.origin + 1);
    page->document = is_document ? page->count : page->document;
    page->requests[page->count++] = request;
    return NULL;
}

static struct page_file {
    char *path;
    struct page *page;
    struct page_file *next;
} *files;

static void add_to_latest_file(char *line) {
    const char *fault = page_add_line(files->page, line);
    if (fault != NULL) {
        errx(EXIT_USAGE, "%s is not a page: %s", files->path, fault);
    }
}

const struct page *page_from_file(const char *path) {
    for (struct page_file *file = files; file != NULL; file = file->next) {
        if (strcmp(file->path, path) == 0) {
            return file->page;
        }
    }
    struct page_file *file = require_memory(malloc(sizeof *file));
    *file = (struct page_file){require_memory(strdup(path)), page_new(), files};
    files = file;
    struct lines lines = {.descriptor = require(open(path, O_RDONLY), "open a page")};
    while (lines_read(&lines, add_to_latest_file)) {
    }
    close(lines.descriptor);
    return file->page;
}

const struct page *page_of_repeats(long count) {
    static struct page *pages[MOST_REQUESTS + 1];
    if (count > MOST_REQUESTS) {
        errx(EXIT_USAGE, "a connection may carry at most %d requests", MOST_REQUESTS);
    }
    if (pages[count] == NULL) {
        struct page *page = pages[count] = page_new();
        for (; page->count < count; page->count++) {
            page->requests[page->count].after = page->count - 1;
        }
    }
    return pages[count];
}
