#include "client/response.h"

#include <stdio.h>

static int on_begin(llhttp_t *parser) {
    struct response *response = parser->data;
    return response->complete ? -1 : HPE_OK;
}

static int on_body(llhttp_t *parser, const char *data, size_t size) {
    (void)data;
    struct response *response = parser->data;
    response->fetch->received += size;
    return HPE_OK;
}

static int on_complete(llhttp_t *parser) {
    struct response *response = parser->data;
    response->fetch->status = llhttp_get_status_code(parser);
    /* An interim response, such as 103 Early Hints, is followed by the real one. */
    response->complete = response->fetch->status >= HTTP_STATUS_OK;
    return HPE_OK;
}

void response_expect(struct response *response, struct fetch *fetch) {
    static const llhttp_settings_t callbacks = {
        .on_message_begin = on_begin,
        .on_body = on_body,
        .on_message_complete = on_complete,
    };
    *response = (struct response){.fetch = fetch};
    llhttp_init(&response->parser, HTTP_RESPONSE, &callbacks);
    response->parser.data = response;
}

const char *response_feed(struct response *response, const char *data, size_t size) {
    static char fault[160];
    if (size == 0) {
        /* This completes a body that has no stated length, and leaves any other cut short. */
        llhttp_finish(&response->parser);
    } else if (llhttp_execute(&response->parser, data, size) != HPE_OK) {
        snprintf(fault, sizeof fault, "the server's answer is not one HTTP response: %s",
                 llhttp_get_error_reason(&response->parser));
        return fault;
    }
    return response->complete ? fetch_fault(response->fetch) : NULL;
}
