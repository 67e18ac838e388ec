/* The machine that a graph is built for. Whatever the target, programs run on the host's CPUs. */
#ifndef ABELE_TARGET_H
#define ABELE_TARGET_H

#include <abele/common.h>

ABELE_BEGIN_DECLARATIONS

#define ABELE_MAX_IPUS 64

typedef enum abele_target_parameter {
    ABELE_TARGET_IPUS,
    ABELE_TARGET_TILES_PER_IPU,
    ABELE_TARGET_TILES, /* in all; cannot be set */
    ABELE_TARGET_WORKERS,
    ABELE_TARGET_BYTES_PER_TILE,
    ABELE_TARGET_CLOCK_HZ,
    ABELE_TARGET_DATA_PATH_BITS,
    ABELE_TARGET_ATOMIC_STORE_BYTES,
    ABELE_TARGET_EXCHANGE_BYTES_PER_CYCLE,
    ABELE_TARGET_MEMCPY_BYTES_PER_CYCLE,
    ABELE_TARGET_TILES_PER_EXCHANGE_BUS,
    ABELE_TARGET_SYNC_CYCLES /* one sync within an IPU */
} abele_target_parameter;

/* A target of 1 to ABELE_MAX_IPUS processors. `architecture` is "ipu1", "ipu2", "bow", "ipu21" or "cpu",
 * which has one tile with one worker; or the name of a product, such as "IPU-POD16" or "Bow-2000". */
ABELE_API ABELE_MUST_USE abele_target *abele_target_create(const char *architecture, size_t ipus);

/* An independent copy. */
ABELE_API ABELE_MUST_USE abele_target *abele_target_copy(const abele_target *target);

/* NULL is ignored. */
ABELE_API void abele_target_destroy(abele_target *target);

/* One of those five names. */
ABELE_API const char *abele_target_architecture(const abele_target *target);

ABELE_API uint64_t abele_target_get(const abele_target *target, abele_target_parameter parameter);

/* Changes one parameter. Fails with ABELE_ERROR_TARGET, giving the range, if the value is outside it. */
ABELE_API bool abele_target_set(abele_target *target, abele_target_parameter parameter, uint64_t value);

/* Whether the architectures and all parameters agree. */
ABELE_API bool abele_target_equal(const abele_target *a, const abele_target *b);

ABELE_END_DECLARATIONS

#endif
