#include "server/answer.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "/bytes/"

bool path_names_size(const char *path, size_t length, size_t *size) {
    size_t at = strlen(PREFIX);
    if (length <= at || length > LONGEST_PATH || memcmp(path, PREFIX, at) != 0) {
        return false;
    }
    size_t number = 0;
    for (; at < length && isdigit((unsigned char)path[at]); at++) {
        number = number * 10 + (path[at] - '0');
    }
    *size = at == length ? number : 0;
    return at == length;
}

void exchange_read_field(struct exchange *exchange, const char *name, const char *value,
                         size_t value_size) {
    if (strcmp(name, ":method") == 0) {
        exchange->is_get = strcmp(value, "GET") == 0;
        exchange->is_head = strcmp(value, "HEAD") == 0;
    } else if (strcmp(name, ":path") == 0) {
        exchange->names_size = path_names_size(value, value_size, &exchange->left);
    }
}

struct answer_fields exchange_answer(const struct exchange *exchange) {
    if (!exchange->is_get && !exchange->is_head) {
        return (struct answer_fields){"501", "0", false};
    }
    struct answer_fields fields = {.status = exchange->names_size ? "200" : "404",
                                   .has_body = exchange->is_get && exchange->left > 0};
    snprintf(fields.content_length, sizeof fields.content_length, "%zu", exchange->left);
    return fields;
}

void exchange_free(struct exchange *exchange) {
    LIST_REMOVE(exchange, list);
    free(exchange);
}
