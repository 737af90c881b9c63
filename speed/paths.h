/* A path is one of the library's implementations of a family of algorithms. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "speed/curve25519.h"

enum family {
    CURVE25519,
    LATTICE,
    OTHER
};

/* The groups of assembly routines whose calls are watched. */
enum routines {
    NO_ROUTINES = 0,
    PLAIN_25519 = 1,
    ALTERNATE_25519 = 2,
    VECTOR_NTT = 4
};

struct path {
    enum family family;
    const char *name;
    const char *description;
    enum routines routines; /* those that must run, and no others */
    uint32_t hides;         /* CPU features that the library must not see */
    uint32_t needs_all;
    uint32_t needs_any;
};

/* Each family's first path is the portable one. The last entry has a NULL name. */
extern const struct path paths[];
/* The 25519 functions of the path that was last entered. */
extern const struct curve25519 *curve25519;

bool path_is_available(const struct path *path);
/* Iterate over the paths of a family that this CPU supports. Both return NULL after the last. */
const struct path *path_first(enum family family);
const struct path *path_next(const struct path *path);

void path_enter(const struct path *path);
/* Ends the program unless what ran since path_enter() was the path's own code. */
void path_leave(const struct path *path, const char *algorithm);
