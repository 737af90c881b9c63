/* One request for /bytes/N, and what has come of its response. */
#pragma once

struct fetch {
    long size; /* of the body to ask for */
    /* The protocol writes these. */
    int status;
    long received;
};

/* What is wrong with a complete response, or NULL. */
const char *fetch_fault(const struct fetch *fetch);
