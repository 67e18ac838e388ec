#include "runtime/interleave.h"

#include "base/memory.h"

#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Both directions are one piece of code, in which one of the two memories is only read. */
typedef struct memories {
    char *vectors, *base;
    const size_t *starts;
    bool fills_vectors;
} memories;

ALWAYS_INLINE void move_elements(ab_lane_runs runs, memories both, size_t size)
{
    const size_t pitch = runs.lanes * size;
    for (size_t lane = 0; lane < runs.lanes; lane++) {
        char *const places = both.vectors + lane * size, *const elements = both.base + both.starts[lane];
#pragma GCC unroll 3
        for (size_t i = 0; i < runs.count; i++)
            memcpy(both.fills_vectors ? places + i * pitch : elements + i * size,
                   both.fills_vectors ? elements + i * size : places + i * pitch, size);
    }
}

/* The last square overlaps the one before it, unless the count is a multiple of four. */
ALWAYS_INLINE void move_squares(ab_lane_runs runs, memories both)
{
    const size_t pitch = (size_t)runs.lanes * 4;
    for (size_t lane = 0; lane < runs.lanes; lane += 4) {
        char *const a = both.base + both.starts[lane], *const b = both.base + both.starts[lane + 1],
                    *const c = both.base + both.starts[lane + 2],
                    *const d = both.base + both.starts[lane + 3];
        for (size_t next = 0; next < runs.count; next += 4) {
            const size_t i = AB_MIN(next, runs.count - 4);
            char *const corner = both.vectors + i * pitch + lane * 4;
            char *const places[] = {corner, corner + pitch, corner + 2 * pitch, corner + 3 * pitch},
                        *const elements[] = {a + i * 4, b + i * 4, c + i * 4, d + i * 4};
            ab_transpose_quads(both.fills_vectors ? places : elements,
                               (const char *const *)(both.fills_vectors ? elements : places));
        }
    }
}

static bool has_squares(const ab_lane_runs *runs)
{
    return runs->size == 4 && runs->count >= 4 && runs->lanes % 4 == 0;
}

ALWAYS_INLINE void move(const ab_lane_runs *runs, memories both)
{
    if (has_squares(runs))
        move_squares(*runs, both);
    else if (runs->size == 4 && runs->count == 1) /* as a constant, so that there is no loop for it */
        move_elements((ab_lane_runs){1, runs->lanes, 4}, both, 4);
    else if (runs->size == 4 && runs->count == 2)
        move_elements((ab_lane_runs){2, runs->lanes, 4}, both, 4);
    else if (runs->size == 4 && runs->count == 3)
        move_elements((ab_lane_runs){3, runs->lanes, 4}, both, 4);
    else if (runs->size == 4)
        move_elements(*runs, both, 4);
    else if (runs->size == 2)
        move_elements(*runs, both, 2);
    else if (runs->size == 1)
        move_elements(*runs, both, 1);
    else
        move_elements(*runs, both, 8);
}

void ab_interleave(const ab_lane_runs *runs, const size_t *starts, char *vectors, const char *base)
{
    move(runs, (memories){vectors, (char *)base, starts, true});
}

void ab_deinterleave(const ab_lane_runs *runs, const size_t *starts, char *base, const char *vectors)
{
    move(runs, (memories){(char *)vectors, base, starts, false});
}

double ab_interleave_cost(const ab_lane_runs *runs)
{
    return 4 + (double)(runs->count * runs->lanes) * (has_squares(runs) ? 0.15 : 0.4);
}
