/* Feeds each parser seeded mutations of a valid input. Usage: fuzz_parsers [SEED [ROUNDS]] */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/http2_session.h"
#include "client/page.h"
#include "client/response.h"
#include "common/options.h"
#include "link/burst.h"
#include "link/distribution.h"
#include "link/frame.h"
#include "server/request.h"
#include "server/responder.h"

/* Each returns whether it accepted the input, which is in a buffer of exactly its size. */
typedef bool parser(const char *data, size_t size);

static bool parse_request(const char *data, size_t size) {
    struct request request;
    struct answer answer = {0};
    request_begin(&request);
    for (size_t read = 0; read < size && !answer.closes;) {
        size_t piece = 1 + rand() % (size - read);
        size_t taken = request_feed(&request, data + read, piece, &answer);
        assert(taken <= piece && answer.header_size < HEADER_CAPACITY);
        read += taken;
    }
    return answer.body_size > 0;
}

static bool parse_response(const char *data, size_t size) {
    struct response response;
    struct fetch fetch = {.size = 5};
    response_expect(&response, &fetch);
    bool accepted = response_feed(&response, data, size) == NULL && response.complete;
    assert(!accepted || fetch.received == 5);
    return accepted;
}

static bool parse_http2_request(const char *data, size_t size) {
    const struct responder *server = &http2_responder;
    void *session = server->create();
    size_t answered = 0;
    for (size_t read = 0; read < size && !server->is_over(session);) {
        read += server->feed(session, data + read, 1 + rand() % (size - read));
        for (size_t piece; answered < 1 << 18 && (piece = server->output(session).size) > 0;) {
            piece = 1 + rand() % piece;
            server->note_sent(session, piece);
            answered += piece;
        }
    }
    server->free(session);
    return answered > 2048;
}

static void count_responses(void *count, enum connection_event event, struct fetch *fetch) {
    assert(event != RESPONSE_DONE || (fetch->status == 200 && fetch->received == fetch->size));
    *(int *)count += event == RESPONSE_DONE;
}

static void discard(void *, const void *, size_t) {
}

static bool parse_http2_response(const char *data, size_t size) {
    int responses = 0;
    struct http2_session session = {.hear = count_responses, .send = discard, .owner = &responses};
    struct fetch fetches[] = {{.size = 5}, {.size = 0}};
    http2_begin(&session);
    http2_request(&session, "a", &fetches[0]);
    http2_request(&session, "a", &fetches[1]);
    http2_flush(&session);
    bool accepted = http2_feed(&session, data, size) == NULL && responses == 2;
    http2_end(&session);
    assert(responses <= 2);
    return accepted;
}

static bool parse_page(const char *data, size_t size) {
    struct page *page = page_new();
    char *text = strndup(data, size), *rest = text;
    bool accepted = true;
    for (char *line; accepted && (line = strsep(&rest, "\n"));) {
        accepted = page_add_line(page, line) == NULL;
    }
    for (long index = 1; index < page->count; index++) {
        assert(page->requests[index].after < index && page->requests[index].origin < page->origins);
    }
    free(text);
    free(page);
    return accepted;
}

static bool parse_options(const char *data, size_t size) {
    const char *text = NULL;
    long number = 0;
    bool flag = false;
    const struct program_option inner[] = {{"size", .number = &number}, {0}};
    const struct program_option options[] = {
        {"group", .text = &text}, {.include = inner}, {"warm-up", .flag = &flag}, {0}};
    char *line = strndup(data, size);
    bool accepted = options_from_line(options, line) == NULL;
    assert(!accepted || number >= 0);
    free(line);
    return accepted;
}

static bool parse_table(const char *data, size_t size) {
    FILE *file = fmemopen((void *)data, size, "r");
    struct distribution *table = distribution_read(file);
    bool accepted = table != NULL;
    assert(!accepted || (table->size > 0 && table->size <= size));
    free(table);
    fclose(file);
    return accepted;
}

static bool parse_frame(const char *data, size_t size) {
    struct frame_facts facts;
    bool accepted = frame_inspect((const uint8_t *)data, size, rand() % DIRECTIONS, &facts);
    assert(!accepted || facts.wire_bytes >= size - sizeof(struct virtio_net_hdr));
    if (accepted) {
        struct burst burst = burst_of((const uint8_t *)data, size);
        size_t data_bytes = 0;
        for (size_t segment = 0; segment < burst.segments; segment++) {
            uint8_t headers[LARGEST_HEADERS];
            struct iovec parts[2];
            burst_cut(&burst, segment, 1, headers, parts);
            data_bytes += parts[0].iov_len + parts[1].iov_len - burst.header_bytes;
        }
        assert(data_bytes == size - burst.header_bytes);
    }
    return accepted;
}

static size_t mutate(char *data, size_t size, size_t capacity) {
    size_t place = rand() % size;
    size_t span = 1 + rand() % MIN(size - place, 16);
    switch (rand() % 4) {
    case 0:
        data[place] = rand();
        return size;
    case 1:
        data[place] = data[rand() % size];
        return size;
    case 2:
        memmove(data + place, data + place + span, size - place - span);
        return MAX(size - span, 1);
    default:
        span = MIN(span, capacity - size);
        memmove(data + place + span, data + place, size - place);
        return size + span;
    }
}

static void fuzz(parser *parse, const char *valid, size_t valid_size, int rounds) {
    int accepted = 0;
    for (int round = 0; round < rounds; round++) {
        char draft[512];
        size_t size = valid_size;
        memcpy(draft, valid, size);
        for (int changes = 1 + rand() % 6; changes > 0; changes--) {
            size = mutate(draft, size, sizeof draft);
        }
        char *exact = memcpy(malloc(size), draft, size);
        accepted += parse(exact, size);
        free(exact);
    }
    assert(accepted > 0 && accepted < rounds);
}

#define FUZZ(parse, literal) fuzz(parse, literal, sizeof literal - 1, rounds)

int main(int count, char **arguments) {
    srand(count > 1 ? atoi(arguments[1]) : 1);
    int rounds = count > 2 ? atoi(arguments[2]) : 30000;
    FUZZ(parse_request,
         "GET /bytes/204800 HTTP/1.1\r\nHost: a\r\n\r\nGET /bytes/1 HTTP/1.0\r\n\r\n");
    FUZZ(parse_response,
         "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n");
    FUZZ(parse_http2_request,
         NGHTTP2_CLIENT_MAGIC "\0\0\0\4\0\0\0\0\0" /* SETTINGS */
                              "\0\0\x12\1\5\0\0\0\1\x82\x87\x41\1a\x44\x0b/bytes/2048" /* GET */
                              "\0\0\4\1\5\0\0\0\3\x82\x87\xbf\xbe" /* the same again */
                              "\0\0\4\3\0\0\0\0\3\0\0\0\x08"       /* RST_STREAM */
                              "\0\0\4\x08\0\0\0\0\0\0\1\0\0");     /* WINDOW_UPDATE */
    FUZZ(parse_http2_response, "\0\0\0\4\0\0\0\0\0"                /* SETTINGS */
                               "\0\0\1\1\4\0\0\0\1\x88"            /* 200 */
                               "\0\0\1\1\5\0\0\0\3\x88"            /* 200, with no body */
                               "\0\0\5\0\1\0\0\0\1hello"           /* DATA */
                               "\0\0\x08\6\0\0\0\0\0pingpong");
    FUZZ(parse_page, "--size=9\t--document\n--origin=1\t--after=0\t--pause=5\n--after=1");
    FUZZ(parse_options, "--group=x25519\t--size=204800\t--warm-up");
    FUZZ(parse_table, "# a table\n -32768 -5 0\n 17 32767\n");
    FUZZ(parse_frame, "\1\1\x42\0\4\0\x22\0\x10\0"                             /* virtio */
                      "\2\0\0\0\0\1\2\0\0\0\0\1\x08\0"                         /* Ethernet */
                      "\x45\0\0\x34\0\0\0\0\x40\6\0\0\xc6\x12\0\1\xc6\x13\0\1" /* IPv4 */
                      "\x80\0\x11\x51\0\0\0\0\0\0\0\0\x50\x10\0\0\0\0\0\0"     /* TCP */
                      "some payload");
}
