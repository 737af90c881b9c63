/* Correctness checks that run before any timing. Each ends the program on a wrong result. */
#pragma once

#include "speed/algorithms.h"

/* Checks each test vector in the file on every 25519 code path. Returns the number of vectors. */
long check_vectors(const char *file);
/* Checks that all code paths of the algorithm agree on `inputs` seeded inputs. */
void check_agreement(const struct algorithm *algorithm, long inputs);
