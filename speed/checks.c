#include "speed/checks.h"

#include <fcntl.h>
#include <openssl/mem.h>
#include <openssl/sha.h>
#include <string.h>
#include <unistd.h>

#include "common/lines.h"
#include "common/require.h"

enum {
    KEY_SIZE = 32,
    FIELD_COUNT = 4
};

static long line_number, x25519_count, ed25519_count;

static bool equals(const struct output *field, const uint8_t *bytes, size_t size) {
    return field->size == size && memcmp(field->bytes, bytes, size) == 0;
}

/* RFC 7748, 5.2: each round's result is the next scalar, and its scalar the next point. */
static bool passes_x25519(const struct output fields[FIELD_COUNT]) {
    static const uint8_t base_point[KEY_SIZE] = {9};
    uint8_t scalar[KEY_SIZE], point[KEY_SIZE], result[KEY_SIZE];
    memcpy(scalar, fields[0].bytes, KEY_SIZE);
    memcpy(point, fields[1].bytes, KEY_SIZE);
    for (int rounds = fields[2].bytes[0] << 8 | fields[2].bytes[1]; rounds > 0; rounds--) {
        if (memcmp(point, base_point, KEY_SIZE) == 0) {
            curve25519->public_from_private(result, scalar);
        } else if (!curve25519->derive(result, scalar, point)) {
            return false;
        }
        memcpy(point, scalar, KEY_SIZE);
        memcpy(scalar, result, KEY_SIZE);
    }
    return equals(&fields[3], scalar, KEY_SIZE);
}

static bool passes_ed25519(const struct output fields[FIELD_COUNT]) {
    const struct output *message = &fields[2];
    uint8_t public_key[KEY_SIZE], private_key[2 * KEY_SIZE], signature[2 * KEY_SIZE];
    curve25519->signer_from_seed(public_key, private_key, fields[0].bytes);
    return equals(&fields[1], public_key, sizeof public_key) &&
           curve25519->sign(signature, message->bytes, message->size, private_key) &&
           equals(&fields[3], signature, sizeof signature) &&
           curve25519->verify(message->bytes, message->size, signature, public_key);
}

static bool read_field(const char *hex, struct output *field) {
    uint8_t *bytes = hex ? OPENSSL_hexstr2buf(hex, &field->size) : NULL;
    if (bytes) {
        memcpy(field->bytes, bytes, field->size); /* fits: `bytes` is longer than any line */
        OPENSSL_free(bytes);
    }
    return bytes || (hex && strcmp(hex, "-") == 0);
}

static void check_line(char *line) {
    line_number++;
    if (line[0] == '#' || line[0] == '\0') {
        return;
    }
    const char *algorithm = strsep(&line, " ");
    bool is_x25519 = strcmp(algorithm, "X25519") == 0;
    bool is_readable = is_x25519 || strcmp(algorithm, "Ed25519") == 0;
    struct output fields[FIELD_COUNT] = {0};
    for (int i = 0; i < FIELD_COUNT; i++) {
        is_readable &= read_field(strsep(&line, " "), &fields[i]);
    }
    if (!is_readable) {
        errx(EXIT_FAILURE, "line %ld of the vectors is not a vector", line_number);
    }
    for (const struct path *path = path_first(CURVE25519); path; path = path_next(path)) {
        path_enter(path);
        if (!(is_x25519 ? passes_x25519 : passes_ed25519)(fields)) {
            errx(EXIT_FAILURE, "%s on the %s path fails the vector on line %ld", algorithm,
                 path->name, line_number);
        }
        path_leave(path, algorithm);
    }
    ++*(is_x25519 ? &x25519_count : &ed25519_count);
}

long check_vectors(const char *file) {
    struct lines lines = {.descriptor = require(open(file, O_RDONLY), "open the vectors")};
    while (lines_read(&lines, check_line)) {
    }
    close(lines.descriptor);
    if (x25519_count == 0 || ed25519_count == 0) {
        errx(EXIT_FAILURE, "%s must have vectors for both X25519 and Ed25519", file);
    }
    return x25519_count + ed25519_count;
}

static void make_seed(uint64_t number, uint8_t seed[SEED_SIZE]) {
    for (uint64_t at = 0; at < SEED_SIZE; at += SHA256_DIGEST_LENGTH) {
        const uint64_t counter[] = {number, at};
        SHA256((const uint8_t *)counter, sizeof counter, seed + at);
    }
}

static void check_input(struct subject *subject, long number) {
    const struct algorithm *algorithm = subject->algorithm;
    const struct path *first = path_first(algorithm->kind->family);
    uint8_t seed[SEED_SIZE];
    make_seed(number, seed);
    struct outcome before = {0};
    for (const struct path *path = first; path; path = path_next(path)) {
        struct outcome outcome = {.handed_on = before.handed_on};
        path_enter(path);
        if (!algorithm->kind->compute(subject, seed, &outcome) ||
            (path != first && memcmp(outcome.alike, before.alike, sizeof before.alike) != 0)) {
            errx(EXIT_FAILURE, "%s on the %s path is wrong for seeded input %ld", algorithm->name,
                 path->name, number);
        }
        path_leave(path, algorithm->name);
        before = outcome;
    }
}

void check_agreement(const struct algorithm *algorithm, long inputs) {
    struct subject *subject = subject_new(algorithm);
    for (long number = 0; algorithm->kind->compute && number < inputs; number++) {
        check_input(subject, number);
    }
    subject_free(subject);
}
