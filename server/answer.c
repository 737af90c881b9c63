#include "server/answer.h"

#include <ctype.h>
#include <string.h>

#define PREFIX "/bytes/"

bool path_names_size(const char *path, size_t length, size_t *size) {
    size_t at = strlen(PREFIX);
    if (length <= at || length > LONGEST_PATH || memcmp(path, PREFIX, at) != 0) {
        return false;
    }
    size_t number = 0;
    for (; at < length && isdigit((unsigned char)path[at]); at++) {
        number = number * 10 + (path[at] - '0');
    }
    *size = at == length ? number : 0;
    return at == length;
}
