/* Speculation: compiling vertices again for the values that their integer scalar Inputs turn out to have.
 *
 * Programs pass the sizes of small matrices, and switches, as tensors, and loops over those neither unroll
 * nor run well in lanes. So samples of a run are watched. If such an Input has had one small value in every
 * vertex by the time that the work repays a build, the value is compiled in. Each later call first checks the
 * value, and uses the ordinary code if it has changed. */
#ifndef AB_HOST_SPECULATION_H
#define AB_HOST_SPECULATION_H

#include "host/vertices.h"

#include <string.h>

typedef struct ab_guard {
    size_t field, pointer; /* the second is its offset in a plain object */
    uint32_t value;
} ab_guard;

typedef struct ab_speculation {
    ab_vertex_entry *_Atomic entry; /* NULL until it is built; the guards are then fixed */
    size_t guard_count;
    ab_guard *guards;

    ab_build *build;
    const ab_callee *callee;
    const ab_specialisation *shapes; /* NULL for gangs */
    _Atomic int64_t *seen;           /* for each field */
} ab_speculation;

/* For a callee whose fields are disjoint. Returns NULL if its type has no such Inputs. */
ab_speculation *ab_speculation_create(ab_host *host, const ab_callee *callee,
                                      const ab_specialisation *shapes);

/* Looks at the values in a plain object, whose Inputs nothing is writing. */
void ab_speculation_watch(ab_speculation *speculation, const ab_host *host, const void *object);

/* Whether its build is, or would be, of use to all the vertices that have been watched. */
bool ab_speculation_is_promising(const ab_speculation *speculation, const ab_host *host);

/* NULL unless code has been built for a callee's values. */
static inline ab_vertex_entry *ab_speculative_entry(const ab_callee *callee)
{
    return callee->speculation ? callee->speculation->entry : NULL;
}

/* Where a scalar field points. */
static inline const uint32_t *ab_scalar_in(const void *object, size_t pointer)
{
    const uint32_t *element;
    memcpy(&element, (const char *)object + pointer, sizeof element);
    return element;
}

/* Whether `entry`, which is not NULL, may run this plain object. */
static inline bool ab_speculation_holds(const ab_speculation *speculation, const void *object)
{
    for (size_t g = 0; g < speculation->guard_count; g++)
        if (*ab_scalar_in(object, speculation->guards[g].pointer) != speculation->guards[g].value)
            return false;
    return true;
}

#endif
