/* The requests of one sample, and which waits for which. */
#pragma once

#define MOST_REQUESTS 1000
#define AT_START (-1)

struct page_request {
    long origin; /* numbered from 0 */
    long size;
    long after; /* the request that leads to this one, and comes earlier; or AT_START */
    long pause; /* between the end of that request and the start of this one */
};

/* The first request waits for nothing. A page without requests is a handshake alone. */
struct page {
    long count, origins;
    long document; /* the request whose handshake and first byte the row gives */
    struct page_request requests[];
};

/* Each page is made once, and lasts as long as the program. */
const struct page *page_from_file(const char *path);
/* `count` requests in a row to one origin, each for the size that its job gives. */
const struct page *page_of_repeats(long count);

/* Adds the request on one line of a page's file. Returns what is wrong with the line, or NULL. */
const char *page_add_line(struct page *page, char *line);
/* With room for MOST_REQUESTS. */
struct page *page_new(void);
