#include <string.h>

#include "client/connection.h"
#include "common/require.h"

extern const struct protocol http1, http2;
__attribute__((weak)) extern const struct protocol http3; /* at NULL in a build without it */

static const struct protocol *const protocols[] = {
    &http1,
    &http2,
    &http3,
};

const struct protocol *protocol_of(const struct profile *profile) {
    for (size_t index = 0; index < sizeof protocols / sizeof *protocols; index++) {
        if (protocols[index] && strcmp(protocols[index]->name, profile->settings.protocol) == 0) {
            return protocols[index];
        }
    }
    errx(EXIT_USAGE, "this client was built without %s", profile->settings.protocol);
}

bool sends_early_data(const struct connection_settings *settings) {
    return !settings->fetches_ticket && strcmp(settings->profile->settings.resumption, "0rtt") == 0;
}
