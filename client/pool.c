#include "client/pool.h"

#include "common/require.h"

/* Each sample of a lane starts one source port higher, so its own connections go further apart. */
#define PORT_STRIDE 31
#define HIGH_PORTS 0x8000

void pool_begin(struct pool *pool, const struct connection_settings *settings,
                const struct page *page) {
    *pool = (struct pool){.settings = *settings, .page = page};
    pool->requests = require_memory(calloc(page->count + 1, sizeof *pool->requests));
    pool->origins = require_memory(calloc(page->origins, sizeof *pool->origins));
    for (long origin = 0; origin < page->origins; origin++) {
        STAILQ_INIT(&pool->origins[origin].waiting);
    }
}

static void send_next(struct origin *origin, struct pooled_connection *carrier) {
    struct pooled_request *request = STAILQ_FIRST(&origin->waiting);
    STAILQ_REMOVE_HEAD(&origin->waiting, queue);
    origin->waiting_count--;
    request->carrier = carrier;
    request->sent = pool_time(carrier->pool);
    carrier->in_flight++;
    carrier->connection->protocol->request(carrier->connection, &request->fetch);
}

static bool can_take_request(const struct pooled_connection *pooled) {
    const struct connection *connection = pooled->connection;
    bool can_send = pooled->handshake.done != 0 || sends_early_data(&connection->settings);
    return connection->protocol->multiplexes || (can_send && pooled->in_flight == 0);
}

static void send_waiting(struct origin *origin, struct pooled_connection *pooled) {
    while (origin->waiting_count > 0 && can_take_request(pooled)) {
        send_next(origin, pooled);
    }
}

static struct pooled_connection *create(struct pool *pool, long origin) {
    struct pooled_connection *pooled = require_memory(malloc(sizeof *pooled));
    *pooled = (struct pooled_connection){.pool = pool, .number = pool->count++, .origin = origin};
    pool->connections = require_memory(reallocarray(pool->connections, pool->count, sizeof pooled));
    pool->connections[pooled->number] = pooled;

    struct connection_settings settings = pool->settings;
    settings.owner = pooled;
    pooled->port = ntohs(settings.source.v4.sin_port);
    if (pooled->port != 0 && pooled->number > 0) {
        pooled->port = (uint16_t)(HIGH_PORTS | (pooled->port + pooled->number * PORT_STRIDE));
        settings.source.v4.sin_port = htons(pooled->port);
    }
    pooled->connection = protocol_of(settings.profile)->create(&settings);
    return pooled;
}

static struct pooled_connection *open_connection(struct pool *pool, long origin) {
    struct pooled_connection *pooled = create(pool, origin);
    struct lag_clock *clock = pool->settings.clock;
    send_waiting(&pool->origins[origin], pooled);
    if (pooled->number == 0) {
        lag_start_clock(clock);
        pool->started_at = clock->now;
    }
    pooled->handshake.opened = pool_time(pool);
    pooled->handshake.cpu_before = clock->cpu;
    pooled->connection->protocol->open(pooled->connection);
    return pooled;
}

void pool_connect(struct pool *pool) {
    open_connection(pool, 0);
}

static bool will_be_free(const struct pooled_connection *pooled) {
    return pooled->handshake.done == 0 && pooled->in_flight == 0;
}

void pool_dispatch(struct pool *pool, long number) {
    struct origin *origin = &pool->origins[number];
    long coming = 0;
    for (size_t place = 0; place < MOST_PER_ORIGIN; place++) {
        struct pooled_connection *pooled = origin->connections[place];
        if (pooled != NULL && pooled->has_failed) {
            origin->connections[place] = NULL;
        } else if (pooled != NULL) {
            send_waiting(origin, pooled);
            coming += will_be_free(pooled);
        }
    }
    for (size_t place = 0; place < MOST_PER_ORIGIN && origin->waiting_count > coming; place++) {
        if (origin->connections[place] == NULL) {
            origin->connections[place] = open_connection(pool, number);
            coming += will_be_free(origin->connections[place]);
        }
    }
}

void pool_request(struct pool *pool, long number, long size) {
    long origin = pool->page->requests[number].origin;
    struct pooled_request *request = &pool->requests[number];
    request->fetch.size = size;
    request->due = pool_time(pool);
    STAILQ_INSERT_TAIL(&pool->origins[origin].waiting, request, queue);
    pool->origins[origin].waiting_count++;
    pool_dispatch(pool, origin);
}

uint32_t pool_end(struct pool *pool) {
    uint32_t retransmissions = 0;
    for (long number = 0; number < pool->count; number++) {
        struct connection *connection = pool->connections[number]->connection;
        retransmissions += connection->protocol->close(connection);
        free(pool->connections[number]);
    }
    free(pool->connections);
    free(pool->origins);
    free(pool->requests);
    return retransmissions;
}
