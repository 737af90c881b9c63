/* The one file that knows about CPU architectures. */
#include "speed/paths.h"

#include <openssl/arm_arch.h>

#include "common/require.h"

static unsigned routines_run;

/* Records that the library called an assembly routine. programs.cmake finds each WATCH line, and
 * passes the routine to the linker's --wrap. */
#define WATCH(routine, group)                                                                      \
    void __real_##routine(void *, void *, void *, void *);                                         \
    void __wrap_##routine(void *first, void *second, void *third, void *fourth) {                  \
        routines_run |= group;                                                                     \
        __real_##routine(first, second, third, fourth);                                            \
    }

#if defined(__x86_64__) || defined(__aarch64__)
WATCH(curve25519_x25519_byte, PLAIN_25519)
WATCH(curve25519_x25519base_byte, PLAIN_25519)
WATCH(edwards25519_scalarmulbase, PLAIN_25519)
WATCH(edwards25519_scalarmuldouble, PLAIN_25519)
WATCH(curve25519_x25519_byte_alt, ALTERNATE_25519)
WATCH(curve25519_x25519base_byte_alt, ALTERNATE_25519)
WATCH(edwards25519_scalarmulbase_alt, ALTERNATE_25519)
WATCH(edwards25519_scalarmuldouble_alt, ALTERNATE_25519)
#endif

#if defined(__x86_64__)

extern uint32_t OPENSSL_ia32cap_P[4];
static uint32_t *const features = &OPENSSL_ia32cap_P[2];
enum {
    AVX2 = 1 << 5,
    BMI2 = 1 << 8,
    ADX = 1 << 19
};

WATCH(mlkem_ntt_avx2_asm, VECTOR_NTT)
WATCH(mldsa_ntt_avx2_asm, VECTOR_NTT)

const struct path paths[] = {
    {CURVE25519, "portable", "plain C", .routines = NO_ROUTINES},
    {CURVE25519, "baseline", "assembly with one carry chain", ALTERNATE_25519, .hides = BMI2 | ADX},
    {CURVE25519, "native", "assembly with MULX and ADX", PLAIN_25519, .needs_all = BMI2 | ADX},
    {LATTICE, "portable", "without vector instructions", NO_ROUTINES, .hides = AVX2},
    {LATTICE, "native", "with AVX2", VECTOR_NTT, .needs_all = AVX2 | BMI2},
    {OTHER, "native", "the library's choice", .routines = NO_ROUTINES},
    {0},
};

#elif defined(__aarch64__)

extern uint32_t OPENSSL_armcap_P;
static uint32_t *const features = &OPENSSL_armcap_P;
enum {
    FAST_MULTIPLIER = ARMV8_NEOVERSE_V1 | ARMV8_NEOVERSE_V2 | ARMV8_NEOVERSE_V3 | ARMV8_APPLE_M,
    VECTORS = ARMV7_NEON | ARMV8_SHA3 | ARMV8_NEOVERSE_N1 | FAST_MULTIPLIER, /* also for Keccak */
};

WATCH(mlkem_ntt_aarch64_asm, VECTOR_NTT)
WATCH(mldsa_ntt_aarch64_asm, VECTOR_NTT)

const struct path paths[] = {
    {CURVE25519, "portable", "plain C", .routines = NO_ROUTINES},
    {CURVE25519, "baseline", "assembly for slow multipliers", PLAIN_25519,
     .hides = FAST_MULTIPLIER},
    {CURVE25519, "native", "assembly for fast multipliers", ALTERNATE_25519,
     .needs_any = FAST_MULTIPLIER},
    {LATTICE, "portable", "without vector instructions", NO_ROUTINES, .hides = VECTORS},
    {LATTICE, "native", "with Neon", VECTOR_NTT, .needs_all = ARMV7_NEON},
    {OTHER, "native", "the library's choice", .routines = NO_ROUTINES},
    {0},
};

#else

static uint32_t *const features = &(uint32_t){0};

const struct path paths[] = {
    {CURVE25519, "portable", "plain C", .routines = NO_ROUTINES},
    {LATTICE, "portable", "without vector instructions", .routines = NO_ROUTINES},
    {OTHER, "native", "the library's choice", .routines = NO_ROUTINES},
    {0},
};

#endif

static const struct curve25519 library_curve25519 = CURVE25519_FUNCTIONS;
const struct curve25519 *curve25519 = &library_curve25519;
static uint32_t hidden;

bool path_is_available(const struct path *path) {
    return (*features & path->needs_all) == path->needs_all &&
           (!path->needs_any || (*features & path->needs_any));
}

static const struct path *first_from(const struct path *path, enum family family) {
    while (path->name && (path->family != family || !path_is_available(path))) {
        path++;
    }
    return path->name ? path : NULL;
}

const struct path *path_first(enum family family) {
    return first_from(paths, family);
}

const struct path *path_next(const struct path *path) {
    return first_from(path + 1, path->family);
}

/* The library reads its feature bits at each call, so paths can alternate in one process. */
void path_enter(const struct path *path) {
    hidden = *features & path->hides;
    *features &= ~hidden;
    curve25519 = path->routines == NO_ROUTINES ? &portable_curve25519 : &library_curve25519;
    routines_run = NO_ROUTINES;
}

void path_leave(const struct path *path, const char *algorithm) {
    *features |= hidden;
    hidden = 0;
    if (routines_run != path->routines) {
        errx(EXIT_FAILURE, "%s did not run the code of its %s path (%s)", algorithm, path->name,
             path->description);
    }
}
