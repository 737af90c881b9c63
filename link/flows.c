#include "link/flows.h"

#include <sys/param.h>

static struct flow *find(struct flows *flows, const struct frame_facts *packet) {
    for (size_t age = 1; age <= MIN(flows->seen, REMEMBERED_FLOWS); age++) {
        struct flow *flow = &flows->ring[(flows->seen - age) % REMEMBERED_FLOWS];
        if (flow->client_port == packet->client_port && flow->protocol == packet->protocol) {
            return flow;
        }
    }
    return NULL;
}

uint32_t flows_owner(struct flows *flows, const struct frame_facts *packet, uint32_t current) {
    struct flow *flow = find(flows, packet);
    if (flow != NULL && !packet->opens_flow) {
        return flow->sample;
    }
    flow = flow ?: &flows->ring[flows->seen++ % REMEMBERED_FLOWS];
    *flow = (struct flow){current, packet->client_port, packet->protocol};
    return current;
}
