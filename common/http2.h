/* What client and server both need to call nghttp2. */
#pragma once

#include <nghttp2/nghttp2.h>
#include <string.h>

#include "common/require.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* For calls that no peer can make fail. */
static inline long http2_require(long result) {
    if (result < 0) {
        errx(EXIT_FAILURE, "nghttp2 failed: %s", nghttp2_strerror(result));
    }
    return result;
}

static inline nghttp2_nv http2_header(const char *name, const char *value) {
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}
