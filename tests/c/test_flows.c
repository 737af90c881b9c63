/* A lane's packets belong to the sample that opened their flow. */
#include <assert.h>
#include <netinet/in.h>

#include "link/flows.h"

static struct flows flows;

static uint32_t owner(uint8_t protocol, uint16_t port, bool opens, uint32_t current) {
    struct frame_facts packet = {.protocol = protocol, .client_port = port, .opens_flow = opens};
    return flows_owner(&flows, &packet, current);
}

int main(void) {
    assert(owner(IPPROTO_TCP, 100, true, 1) == 1 && owner(IPPROTO_TCP, 101, true, 1) == 1);
    assert(owner(IPPROTO_UDP, 100, true, 1) == 1);

    /* The next sample does not get what the first left behind, in either protocol. */
    assert(owner(IPPROTO_TCP, 101, false, 2) == 1 && owner(IPPROTO_UDP, 100, false, 2) == 1);

    /* It gets every new flow, and an old port that it opens again. */
    assert(owner(IPPROTO_UDP, 7, false, 2) == 2);
    assert(owner(IPPROTO_TCP, 100, true, 2) == 2 && owner(IPPROTO_TCP, 100, false, 2) == 2);
    assert(owner(IPPROTO_UDP, 100, false, 2) == 1);

    /* A sample with more flows than are remembered still owns them all. */
    for (int port = 1000; port < 1000 + 3 * REMEMBERED_FLOWS; port++) {
        assert(owner(IPPROTO_TCP, port, true, 3) == 3);
    }
    assert(owner(IPPROTO_TCP, 1000, false, 3) == 3);
}
