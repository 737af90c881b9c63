#include "common/lane.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/require.h"

static struct {
    struct crew_lag lag;
    _Atomic uint32_t samples_started;
    _Atomic uint32_t lanes_used;
    struct lane lanes[LANES];
} *shared;

struct lane *lanes;

void lanes_open(const char *path) {
    int file = path ? open(path, O_RDWR | O_CREAT, 0600) : memfd_create("lanes", 0);
    require(file, "open the lanes");
    require(ftruncate(file, sizeof *shared), "size the lanes");
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(shared == MAP_FAILED ? -1 : 0, "map the lanes");
    close(file);
    lanes = shared->lanes;
    crew_lag = &shared->lag;
}

uint32_t lanes_used(void) {
    return shared->lanes_used;
}

struct lane *lane_hold(uint32_t number, uint64_t seed, int64_t round_trip) {
    struct lane *lane = &lanes[number];
    lag_start_sample(&lane->lag, round_trip);
    lane->server = (struct server_report){0};
    lane->seed = seed;
    lane->sample = ++shared->samples_started;
    if (number >= shared->lanes_used) {
        shared->lanes_used = number + 1;
    }
    return lane;
}

void lane_release(struct lane *lane) {
    lane->sample = NO_SAMPLE;
}
