/* How TLS gets and sends bytes. Both calls act as read(2) and write(2) on a non-blocking socket. */
#pragma once

#include <sys/types.h>

struct transport {
    ssize_t (*receive)(void *context, void *data, size_t capacity);
    ssize_t (*send)(void *context, const void *data, size_t size);
    void *context;
};
