/* Turns HTTP/1.1 requests into answers. */
#pragma once

#include <llhttp.h>
#include <stdbool.h>

#include "server/answer.h"

#define HEADER_CAPACITY 128

struct answer {
    char header[HEADER_CAPACITY];
    size_t header_size; /* 0 until a request is complete */
    size_t body_size;
    bool closes;
};

struct request {
    llhttp_t parser;
    char target[LONGEST_PATH];
    size_t target_size; /* may exceed what `target` holds */
};

void request_begin(struct request *request);
/* Reads up to the end of one request, which it answers. Returns how many bytes it took. */
size_t request_feed(struct request *request, const char *data, size_t size, struct answer *answer);
