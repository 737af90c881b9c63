#include <errno.h>
#include <string.h>

#include "common/process.h"
#include "common/require.h"
#include "common/stream.h"
#include "quic/server.h"
#include "server/connection.h"

#define CLEAN_UP_INTERVAL (50 * MILLISECOND)

struct listener {
    struct watcher watcher;
    const struct profile *profile;
};

/* Accepts all that wait. One that was left for a later turn would have lag that is not counted. */
static void accept_waiting(struct watcher *watcher) {
    const struct profile *profile = ((struct listener *)watcher)->profile;
    union address peer;
    socklen_t size = sizeof peer;
    for (int socket;
         (socket = accept4(watcher->descriptor, &peer.any, &size, SOCK_NONBLOCK)) >= 0;) {
        connection_serve(socket, profile, peer);
    }
    require(errno == EAGAIN || errno == ECONNABORTED ? 0 : -1, "accept a connection");
}

static void tcp_listen(const struct profile *profile, const char *address) {
    union address local = address_from_text(address, profile->port);
    int socket = stream_socket(&local);
    require(bind(socket, &local.any, sizeof local), "bind to the port");
    require(listen(socket, SOMAXCONN), "listen");
    struct listener *listener = require_memory(malloc(sizeof *listener));
    *listener = (struct listener){{.ready = accept_waiting, .descriptor = socket}, profile};
    loop_watch(&listener->watcher, EPOLLIN);
}

static const struct {
    const char *protocol;
    void (*listen)(const struct profile *profile, const char *address);
} listeners[] = {
    {"h1", tcp_listen},
    {"h2", tcp_listen},
    {"h3", quic_listen},
};

static void listen_for(const struct profile *profile, const char *address) {
    for (size_t index = 0; index < sizeof listeners / sizeof *listeners; index++) {
        if (listeners[index].listen &&
            strcmp(listeners[index].protocol, profile->settings.protocol) == 0) {
            listeners[index].listen(profile, address);
            return;
        }
    }
    errx(EXIT_USAGE, "this server was built without %s", profile->settings.protocol);
}

int main(int argument_count, char **arguments) {
    const char *address = "127.0.0.1";
    const struct program_option options[] = {
        {"address", "the IP addresses to listen on, with commas between (127.0.0.1)",
         .text = &address},
        {0},
    };
    struct profile *profile = profiles_from_arguments(
        true, options, "Serves HTTP over TLS 1.3. GET /bytes/N returns N bytes.", argument_count,
        arguments);
    loop_open();
    for (; profile != NULL; profile = profile->next) {
        char *list = require_memory(strdup(address));
        for (char *rest = list, *each; (each = strsep(&rest, ",")) != NULL;) {
            listen_for(profile, each);
        }
        free(list);
    }
    process_say_ready();

    for (int64_t next_clean_up = 0;;) {
        process_turn(INT64_MAX);
        if (loop_times.due_at >= next_clean_up) {
            connections_abort_finished();
            if (quic_clean_up != NULL) {
                quic_clean_up();
            }
            next_clean_up = loop_times.due_at + CLEAN_UP_INTERVAL;
        }
    }
}
