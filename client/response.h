/* Reads one HTTP/1.1 response and counts its body. */
#pragma once

#include <llhttp.h>
#include <stdbool.h>

#include "client/fetch.h"

struct response {
    llhttp_t parser;
    struct fetch *fetch;
    bool complete;
};

void response_expect(struct response *response, struct fetch *fetch);
/* No data means that the server closed. Returns what is wrong with the response, or NULL. */
const char *response_feed(struct response *response, const char *data, size_t size);
