#include "common/stream.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/require.h"

#define INPUT_CAPACITY 65536

/* The buffer that was released last. Allocating one for each packet was slow. */
static void *spare_input;

int stream_socket(const union address *local) {
    int descriptor = address_socket(local, SOCK_STREAM);
    socket_set(descriptor, IPPROTO_TCP, TCP_NODELAY, true);
    socket_set(descriptor, SOL_SOCKET, SO_TIMESTAMPNS, true);
    socket_set(descriptor, SOL_SOCKET, SO_REUSEADDR, true);
    return descriptor;
}

void stream_open(struct stream *stream, int socket, struct lag_clock *clock,
                 void (*ready)(struct watcher *watcher)) {
    *stream = (struct stream){.watcher = {.ready = ready, .descriptor = socket}, .clock = clock};
}

static void release_input(struct stream *stream) {
    if (stream->input != NULL) {
        free(spare_input);
        spare_input = stream->input;
        stream->input = NULL;
    }
}

void stream_close(struct stream *stream, bool abort) {
    struct linger linger = {.l_onoff = abort};
    require(setsockopt(stream->watcher.descriptor, SOL_SOCKET, SO_LINGER, &linger, sizeof linger),
            "set a socket's linger");
    close(stream->watcher.descriptor);
    release_input(stream);
}

static ssize_t noting_errors(struct stream *stream, ssize_t result) {
    if (result < 0 && errno != EAGAIN && stream->error == 0) {
        stream->error = errno;
    }
    return result;
}

static void note_timestamp(struct stream *stream, struct msghdr *message) {
    struct cmsghdr *control = CMSG_FIRSTHDR(message);
    if (control != NULL && control->cmsg_type == SCM_TIMESTAMPNS) {
        struct timespec stamp;
        memcpy(&stamp, CMSG_DATA(control), sizeof stamp);
        lag_note_arrival(stream->clock, clock_from_real(stamp));
    }
}

static ssize_t read_ahead(struct stream *stream) {
    if (stream->has_read) {
        errno = EAGAIN;
        return -1;
    }
    stream->input = spare_input ?: require_memory(malloc(INPUT_CAPACITY));
    spare_input = NULL;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
    struct msghdr message = {
        .msg_iov = &(struct iovec){stream->input, INPUT_CAPACITY},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = sizeof control,
    };
    lag_begin_receive(stream->clock);
    ssize_t count = noting_errors(stream, recvmsg(stream->watcher.descriptor, &message, 0));
    lag_end_call(stream->clock);
    if (count <= 0) {
        release_input(stream);
        return count;
    }
    note_timestamp(stream, &message);
    /* One read a turn: the loop calls again if there is more, after the other connections. */
    stream->has_read = true;
    stream->input_start = 0;
    return stream->input_end = count;
}

static ssize_t stream_receive(void *context, void *data, size_t capacity) {
    struct stream *stream = context;
    if (stream->input == NULL) {
        ssize_t result = read_ahead(stream);
        if (result <= 0) {
            return result;
        }
    }
    size_t count = MIN(capacity, stream->input_end - stream->input_start);
    memcpy(data, stream->input + stream->input_start, count);
    stream->input_start += count;
    stream->bytes_received += count;
    if (stream->input_start == stream->input_end) {
        release_input(stream);
    }
    return count;
}

void stream_connect(struct stream *stream, const union address *address) {
    lag_begin_send(stream->clock);
    if (connect(stream->watcher.descriptor, &address->any, sizeof *address) < 0 &&
        errno != EINPROGRESS) {
        stream->error = errno;
    }
    lag_end_call(stream->clock);
    stream->connect_called_at = clock_now();
}

static ssize_t stream_send(void *context, const void *data, size_t size) {
    struct stream *stream = context;
    if (!stream->corked) {
        socket_set(stream->watcher.descriptor, IPPROTO_TCP, TCP_CORK, stream->corked = true);
    }
    lag_begin_send(stream->clock);
    ssize_t count = noting_errors(stream, write(stream->watcher.descriptor, data, size));
    lag_end_call(stream->clock);
    stream->bytes_sent += MAX(count, 0);
    return count;
}

struct transport stream_transport(struct stream *stream) {
    return (struct transport){.receive = stream_receive, .send = stream_send, .context = stream};
}

void stream_flush(struct stream *stream) {
    if (stream->corked) {
        lag_begin_send(stream->clock);
        socket_set(stream->watcher.descriptor, IPPROTO_TCP, TCP_CORK, stream->corked = false);
        lag_end_call(stream->clock);
    }
}

void stream_begin_turn(struct stream *stream) {
    lag_begin_turn(stream->clock);
    stream->has_read = false;
}

void stream_end_turn(struct stream *stream, bool wants_to_write) {
    stream_flush(stream);
    lag_update(stream->clock);
    loop_watch(&stream->watcher, wants_to_write ? EPOLLOUT : EPOLLIN);
}

bool stream_has_input(const struct stream *stream) {
    int waiting = 0;
    require(ioctl(stream->watcher.descriptor, FIONREAD, &waiting), "look into a socket");
    return waiting > 0;
}

struct tcp_info stream_info(const struct stream *stream) {
    struct tcp_info info = {0};
    socklen_t size = sizeof info;
    require(getsockopt(stream->watcher.descriptor, IPPROTO_TCP, TCP_INFO, &info, &size),
            "read a socket's state");
    return info;
}

struct tcp_setup stream_setup(const struct stream *stream) {
    struct tcp_info info = stream_info(stream);
    struct tcp_setup setup = {.mtu = info.tcpi_pmtu, .window = info.tcpi_snd_cwnd};
    socklen_t size = sizeof setup.congestion - 1;
    require(getsockopt(stream->watcher.descriptor, IPPROTO_TCP, TCP_CONGESTION, setup.congestion,
                       &size),
            "read a socket's congestion control");
    return setup;
}
