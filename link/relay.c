#include "link/relay.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/lane.h"
#include "common/lines.h"
#include "common/process.h"
#include "common/require.h"
#include "link/burst.h"
#include "link/device.h"
#include "link/flows.h"
#include "link/merging.h"
#include "link/schedule.h"
#include "link/shapes.h"

/* One direction of a lane, and the end that sends into it. */
struct way {
    struct pipe pipe;
    uint32_t sample; /* that the pipe was started for */
    bool refused;
    struct sender_lag sender;
    struct merging merging;
    const struct packet *last_merged; /* unless another packet has been sent since */
};

/* A frame as it was read. It is freed with the last packet that was cut from it. */
struct held_frame {
    struct device *from;
    uint32_t sample;
    struct frame_facts facts;
    struct burst burst;
    size_t packets_left;
    struct packet {
        struct held_frame *frame;
        size_t first, count; /* its segments */
    } packets[];
};

enum placement {
    PATH,
    SENDER,
    PLACEMENTS
};

static struct device devices[PLACEMENTS][DIRECTIONS];
static struct way ways[LANES][DIRECTIONS];
static struct flows flows[LANES];
static struct schedule in_transit;

static enum end sender_of(const struct device *device) {
    return device->direction == UP ? CLIENT : SERVER;
}

static void hand_over(struct device *device, const struct iovec *parts, int count) {
    require(writev(device->watcher.descriptor, parts, count), "deliver a packet");
    device->written = true;
}

static void set_refused(struct device *device, uint32_t lane, bool refused) {
    struct way *way = &ways[lane][device->direction];
    if (refused != way->refused) {
        (refused ? device_refuse : device_accept)(device, lane);
        way->refused = refused;
    }
}

static void refuse_while_full(struct device *device, uint32_t lane, int64_t now) {
    const struct pipe *pipe = &ways[lane][device->direction].pipe;
    set_refused(device, lane, pipe->shape.at_sender && pipe_is_full(pipe, now));
}

/* A sample that ends with a full queue must not leave its lane refused. */
static void accept_released_lanes(void) {
    for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
        struct device *device = &devices[SENDER][direction];
        for (size_t index = device->refused_count; index-- > 0;) {
            uint32_t lane = device->refused[index], sample = lanes[lane].sample;
            if (sample == ways[lane][direction].sample) {
                continue;
            }
            set_refused(device, lane, false);
            if (sample != NO_SAMPLE) {
                /* The next sample has begun, so its SYN may have been refused. */
                lag_add_possible(&lanes[lane].lag, SECOND);
            }
        }
    }
}

static struct held_frame *hold(const uint8_t *frame, size_t size) {
    struct burst burst = burst_of(frame, size);
    size_t packets_bytes = burst.segments * sizeof(struct packet);
    struct held_frame *held = require_memory(malloc(sizeof *held + packets_bytes + size));
    burst.frame = memcpy((char *)held->packets + packets_bytes, frame, size);
    *held = (struct held_frame){.burst = burst};
    return held;
}

static void add_packet(struct held_frame *held, size_t first, size_t count, int64_t leave) {
    struct packet *packet = &held->packets[held->packets_left++];
    *packet = (struct packet){held, first, count};
    schedule_add(&in_transit, leave, packet);
}

/* At the sender, a burst is one packet, and is lost as a whole. */
static void send_whole(struct way *way, struct held_frame *held, int64_t sent_at) {
    struct passage passage = pipe_send(&way->pipe, sent_at, held->facts.wire_bytes);
    if (passage.fate == DELIVERED) {
        add_packet(held, 0, held->burst.segments, passage.leave);
    }
}

/* On the path, each segment is delayed, queued and lost by itself. */
static void send_segments(struct way *way, struct held_frame *held, int64_t sent_at) {
    struct packet *last = NULL;
    int64_t last_leave = 0;
    for (size_t segment = 0; segment < held->burst.segments; segment++) {
        struct passage passage =
            pipe_send(&way->pipe, sent_at, burst_wire_bytes(&held->burst, segment));
        bool merges = merging_allows(&way->merging, &way->pipe.shape, passage, last_leave,
                                     last ? last->count : 0);
        if (passage.fate != DELIVERED) {
            last = NULL;
        } else if (merges && last != NULL && !burst_is_short(&held->burst, segment)) {
            last->count++;
            way->last_merged = last;
        } else {
            way->last_merged = NULL;
            last = &held->packets[held->packets_left];
            add_packet(held, segment, 1, last_leave = passage.leave);
        }
    }
}

static void admit(struct device *device, const uint8_t *frame, size_t size,
                  struct frame_facts facts, uint32_t sample) {
    struct lane *lane = &lanes[facts.lane];
    struct way *way = &ways[facts.lane][device->direction];
    if (way->pipe.leave_times == NULL) {
        errx(EXIT_FAILURE, "lane %u is in use but was never shaped", facts.lane);
    }
    if (way->sample != sample) {
        way->sample = sample;
        way->merging = (struct merging){0};
        way->last_merged = NULL;
        pipe_restart(&way->pipe, lane->seed * DIRECTIONS + device->direction);
    }
    int64_t sent_at =
        lag_ideal_send_time(&lane->lag, sender_of(device), &way->sender, device->emptied_at);
    struct held_frame *held = hold(frame, size);
    held->from = device;
    held->sample = sample;
    held->facts = facts;
    (way->pipe.shape.at_sender ? send_whole : send_segments)(way, held, sent_at);
    if (held->packets_left == 0) {
        free(held);
    }
    refuse_while_full(device, facts.lane, clock_now());
}

static void collect(struct watcher *watcher) {
    static uint8_t frame[LARGEST_FRAME];
    struct device *device = (struct device *)watcher;
    device->written = false;
    int64_t now = clock_now();
    for (ssize_t size; (size = read(watcher->descriptor, frame, sizeof frame)) >= 0;
         now = clock_now()) {
        struct frame_facts facts;
        if (!frame_inspect(frame, size, device->direction, &facts)) {
            continue;
        }
        uint32_t sample = lanes[facts.lane].sample;
        if (flows_owner(&flows[facts.lane], &facts, sample) == sample && sample != NO_SAMPLE) {
            admit(device, frame, size, facts, sample);
        } else if (facts.protocol == IPPROTO_TCP || (device->direction == UP && !sample)) {
            /* A finished sample's TCP and its client's last datagram skip the lane, so that both
             * ends close at once. Its other packets are dropped. */
            hand_over(device->opposite, &(struct iovec){frame, size}, 1);
        }
    }
    require(errno == EAGAIN ? 0 : -1, "read a packet");
    device->emptied_at = now;
}

static void deliver(const struct packet *packet, int64_t due_at) {
    struct device *to = packet->frame->from->opposite;
    struct frame_facts facts = packet->frame->facts;
    uint8_t headers[LARGEST_HEADERS];
    struct iovec parts[2];
    burst_cut(&packet->frame->burst, packet->first, packet->count, headers, parts);
    int64_t lag =
        lag_note_delivery(&lanes[facts.lane].lag, sender_of(to), due_at, facts.wakes_program);
    hand_over(to, parts, 2);
    ways[facts.lane][to->direction].sender.delivery = (struct cause){clock_now(), lag};
    ways[facts.lane][to->direction].sender.kernel_answers = facts.protocol == IPPROTO_TCP;
}

/* The last segment in transit may end a response, so it leaves its frame and keeps its own time. */
static void split_off_last_segment(struct packet *packet) {
    struct held_frame *held = packet->frame;
    struct way *way = &ways[held->facts.lane][held->from->direction];
    if (packet == way->last_merged) {
        way->last_merged = NULL;
        packet->count--;
        packet[1] = (struct packet){held, packet->first + packet->count, 1};
        held->packets_left++;
        schedule_add(&in_transit, way->merging.last_leave, &packet[1]);
    }
}

static void deliver_due(void) {
    int64_t now = clock_now();
    for (int64_t due_at; (due_at = schedule_next(&in_transit)) <= now;) {
        struct packet *packet = schedule_take(&in_transit);
        struct held_frame *held = packet->frame;
        if (held->sample == lanes[held->facts.lane].sample) {
            refuse_while_full(held->from, held->facts.lane, now);
            split_off_last_segment(packet);
            deliver(packet, due_at);
        }
        if (--held->packets_left == 0) {
            free(held);
        }
    }
}

static void collect_answers(void) {
    for (enum placement placement = 0; placement < PLACEMENTS; placement++) {
        for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
            if (devices[placement][direction].written) {
                collect(&devices[placement][direction].watcher);
            }
        }
    }
}

static void shape_lane(char *line) {
    struct shape shapes[DIRECTIONS];
    uint32_t lane = shapes_read(line, shapes);
    for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
        pipe_shape(&ways[lane][direction].pipe, shapes[direction]);
    }
    shapes_print(lane, &ways[lane][UP].pipe.shape, &ways[lane][DOWN].pipe.shape);
}

static void read_shapes(struct watcher *watcher) {
    static struct lines lines = {.descriptor = STDIN_FILENO};
    if (!lines_read(&lines, shape_lane)) {
        loop_watch(watcher, 0);
    }
}

void relay_open(void) {
    static const char *const names[PLACEMENTS][DIRECTIONS] = {
        [PATH] = {"path-up", "path-down"},
        [SENDER] = {"sender-up", "sender-down"},
    };
    for (enum placement placement = 0; placement < PLACEMENTS; placement++) {
        for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
            struct device *device = &devices[placement][direction];
            device_open(device, names[placement][direction]);
            device->watcher.ready = collect;
            device->direction = direction;
            device->opposite = &devices[placement][direction == UP ? DOWN : UP];
            loop_watch(&device->watcher, EPOLLIN);
        }
    }
}

/* Waking costs as much as a packet, so a packet may wait 0.2% of its delay for others. */
static int64_t patience_of(const void *item) {
    const struct packet *packet = item;
    return MIN(ways[packet->frame->facts.lane][UP].pipe.shape.delay / 500, 200 * MICROSECOND);
}

void relay_run(void) {
    struct watcher input = {.ready = read_shapes, .descriptor = STDIN_FILENO};
    loop_watch(&input, EPOLLIN);
    while (input.events != 0) {
        process_turn(schedule_deadline(&in_transit, patience_of));
        accept_released_lanes();
        deliver_due();
        collect_answers();
    }
}
