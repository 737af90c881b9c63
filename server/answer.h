/* What the server serves, in every version of HTTP: GET /bytes/N is answered with N bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define LONGEST_PATH 23

bool path_names_size(const char *path, size_t length, size_t *size);
