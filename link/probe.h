/* netem cannot say how late its packets are, so we time probe packets through it. */
#pragma once

#include <stdint.h>

/* Sends itself packet after packet over a loopback device on which netem holds each for `delay`. */
void probe_run(int64_t delay);
