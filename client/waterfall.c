#include "client/waterfall.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/require.h"

#define TIME ", \"%s\": %" PRId64

static void print_connection(FILE *json, const struct pooled_connection *pooled) {
    const struct handshake *handshake = &pooled->handshake;
    fprintf(json, "{\"origin\": %ld, \"port\": %ld, \"bytes_down\": %ld" TIME TIME TIME "}",
            pooled->origin, pooled->port, handshake->bytes_down, "opened", handshake->opened,
            "connected", handshake->connected, "done", handshake->done);
}

static void print_request(FILE *json, const struct pooled_request *request) {
    fprintf(json, "{\"connection\": %ld" TIME TIME TIME TIME "}",
            request->carrier ? request->carrier->number : -1, "due", request->due, "sent",
            request->sent, "first_byte", request->first_byte, "last_byte", request->last_byte);
}

char *waterfall_as_json(const struct pool *pool) {
    char *text;
    size_t size;
    FILE *json = require_memory(open_memstream(&text, &size));
    fputs("{\"connections\": [", json);
    for (long number = 0; number < pool->count; number++) {
        fputs(number > 0 ? ", " : "", json);
        print_connection(json, pool->connections[number]);
    }
    fputs("], \"requests\": [", json);
    for (long number = 0; number < pool->page->count; number++) {
        fputs(number > 0 ? ", " : "", json);
        print_request(json, &pool->requests[number]);
    }
    fputs("]}", json);
    fclose(json);
    return text;
}
