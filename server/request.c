#include "server/request.h"

#include <stdio.h>
#include <string.h>

static int on_target(llhttp_t *parser, const char *data, size_t size) {
    struct request *request = parser->data;
    if (request->target_size + size <= sizeof request->target) {
        memcpy(request->target + request->target_size, data, size);
    }
    request->target_size += size;
    return HPE_OK;
}

static int on_complete(llhttp_t *parser) {
    (void)parser;
    return HPE_PAUSED;
}

void request_begin(struct request *request) {
    static const llhttp_settings_t callbacks = {
        .on_url = on_target,
        .on_message_complete = on_complete,
    };
    *request = (struct request){0};
    llhttp_init(&request->parser, HTTP_REQUEST, &callbacks);
    request->parser.data = request;
}

static struct answer answer_with(const char *status, size_t size, bool closes) {
    struct answer answer = {.body_size = size, .closes = closes};
    answer.header_size = snprintf(answer.header, sizeof answer.header,
                                  "HTTP/1.1 %s\r\nContent-Length: %zu\r\n%s\r\n", status, size,
                                  closes ? "Connection: close\r\n" : "");
    return answer;
}

static struct answer answer_to(struct request *request) {
    int method = llhttp_get_method(&request->parser);
    bool closes = !llhttp_should_keep_alive(&request->parser);
    if (method != HTTP_GET && method != HTTP_HEAD) {
        return answer_with("501 Not Implemented", 0, true);
    }
    size_t size;
    if (!path_names_size(request->target, request->target_size, &size)) {
        return answer_with("404 Not Found", 0, closes);
    }
    struct answer answer = answer_with("200 OK", size, closes);
    answer.body_size = method == HTTP_HEAD ? 0 : size;
    return answer;
}

size_t request_feed(struct request *request, const char *data, size_t size, struct answer *answer) {
    llhttp_errno_t result = llhttp_execute(&request->parser, data, size);
    if (result == HPE_PAUSED) {
        size_t taken = llhttp_get_error_pos(&request->parser) - data;
        *answer = answer_to(request);
        request_begin(request);
        return taken;
    }
    if (result != HPE_OK) {
        *answer = answer_with("400 Bad Request", 0, true);
    }
    return size;
}
