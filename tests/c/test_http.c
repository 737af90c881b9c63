#include <assert.h>
#include <string.h>

#include "client/response.h"
#include "server/request.h"

static struct answer answer_bytewise(const char *text) {
    struct request request;
    struct answer answer = {0};
    request_begin(&request);
    while (*text != '\0' && answer.header_size == 0) {
        text += request_feed(&request, text, 1, &answer);
    }
    return answer;
}

static void expect_answer(const char *text, const char *status, size_t body_size, bool closes) {
    struct answer answer = answer_bytewise(text);
    assert(strncmp(answer.header + strlen("HTTP/1.1 "), status, 3) == 0);
    assert(answer.body_size == body_size && answer.closes == closes);
}

static void requests_are_answered(void) {
    expect_answer("GET /bytes/1234 HTTP/1.1\r\nHost: a\r\n\r\n", "200", 1234, false);
    expect_answer("GET /bytes/5 HTTP/1.0\r\n\r\n", "200", 5, true);
    expect_answer("GET /bytes/5 HTTP/1.1\r\nConnection: close\r\n\r\n", "200", 5, true);
    expect_answer("HEAD /bytes/5 HTTP/1.1\r\n\r\n", "200", 0, false);
    expect_answer("GET /bytes/ HTTP/1.1\r\n\r\n", "404", 0, false);
    expect_answer("GET /bytes/-1 HTTP/1.1\r\n\r\n", "404", 0, false);
    expect_answer("GET /bytes/99999999999999999999999 HTTP/1.1\r\n\r\n", "404", 0, false);
    expect_answer("PUT /bytes/5 HTTP/1.1\r\n\r\n", "501", 0, true);
    expect_answer("nonsense\r\n", "400", 0, true);
}

static void pipelined_requests_are_taken_one_at_a_time(void) {
    const char *both = "GET /bytes/1 HTTP/1.1\r\n\r\nGET /bytes/22 HTTP/1.1\r\n\r\n";
    struct request request;
    struct answer answer;
    request_begin(&request);
    both += request_feed(&request, both, strlen(both), &answer);
    assert(answer.body_size == 1);
    assert(request_feed(&request, both, strlen(both), &answer) == strlen(both));
    assert(answer.body_size == 22);
}

enum outcome {
    COMPLETE,
    CUT_SHORT,
    WRONG
};

static enum outcome read_three_bytes(const char *text) {
    struct response response;
    struct fetch fetch = {.size = 3};
    response_expect(&response, &fetch);
    if (response_feed(&response, text, strlen(text)) || response_feed(&response, "", 0)) {
        return WRONG;
    }
    return response.complete ? COMPLETE : CUT_SHORT;
}

static void every_body_byte_is_counted(void) {
#define OK "HTTP/1.1 200 OK\r\n"
    assert(read_three_bytes(OK "Content-Length: 3\r\n\r\nabc") == COMPLETE);
    assert(read_three_bytes(OK "Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n") ==
           COMPLETE);
    assert(read_three_bytes(OK "\r\nabc") == COMPLETE);
    assert(read_three_bytes("HTTP/1.1 103 Early Hints\r\n\r\n" OK "\r\nabc") == COMPLETE);
    assert(read_three_bytes(OK "Content-Length: 3\r\n\r\nab") == CUT_SHORT);
    assert(read_three_bytes(OK "Content-Length: 2\r\n\r\nab") == WRONG);
    assert(read_three_bytes(OK "Content-Length: 3\r\n\r\nabcd") == WRONG);
    assert(read_three_bytes("HTTP/1.1 404 Not Found\r\nContent-Length: 3\r\n\r\nabc") == WRONG);
}

int main(void) {
    requests_are_answered();
    pipelined_requests_are_taken_one_at_a_time();
    every_body_byte_is_counted();
}
