/* What the server serves, in every version of HTTP: GET /bytes/N is answered with N bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

#define LONGEST_PATH 23

bool path_names_size(const char *path, size_t length, size_t *size);

/* A request on an HTTP/2 or HTTP/3 stream, and what is left to send of its answer. */
struct exchange {
    bool is_get, is_head, names_size;
    size_t left;
    LIST_ENTRY(exchange) list;
};

struct answer_fields {
    const char *status;
    char content_length[24];
    bool has_body;
};

void exchange_read_field(struct exchange *exchange, const char *name, const char *value,
                         size_t value_size);
struct answer_fields exchange_answer(const struct exchange *exchange);
/* Removes it from its list. */
void exchange_free(struct exchange *exchange);
