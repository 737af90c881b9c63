#include "client/fetch.h"

#include <stdio.h>

const char *fetch_fault(const struct fetch *fetch) {
    static char fault[128];
    if (fetch->status == 200 && fetch->received == fetch->size) {
        return NULL;
    }
    snprintf(fault, sizeof fault, "asked for %ld bytes, but got status %d with %ld bytes",
             fetch->size, fetch->status, fetch->received);
    return fault;
}
