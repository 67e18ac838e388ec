/* Primitives: one element-wise operation on contiguous arrays of one type, in the CPU's widest vectors.
 * Maps and reductions are made of these, a cache-sized block at a time. */
#ifndef AB_OPS_VECTOR_PRIMITIVES_H
#define AB_OPS_VECTOR_PRIMITIVES_H

#include <abele/ops/elementwise.h>

#define AB_OPERATION_COUNT (ABELE_OP_OR + 1)
#define AB_TYPE_COUNT (ABELE_DOUBLE + 1)

/* out[i] = operation(a[i], b[i], c[i]) for any `count`. An argument that the operation lacks is passed as `a`
 * again. `out` may be an argument of its own type, and overlaps them in no other way. An element's bits do
 * not depend on its place. */
typedef void ab_primitive(void *out, const void *a, const void *b, const void *c, size_t count);

/* The primitives for one instruction set. An entry is NULL if there is none. */
typedef struct ab_primitives {
    ab_primitive *apply[AB_OPERATION_COUNT][AB_TYPE_COUNT]; /* by the type of `a` */
    ab_primitive *cast[AB_TYPE_COUNT][AB_TYPE_COUNT];       /* to, from */

    ab_primitive *saturate; /* floats to halves; see ab_saturate */

    /* out = f(out, f(f(a, b), c)) in one loop, for the commonest reductions. */
    ab_primitive *accumulate[AB_OPERATION_COUNT][AB_TYPE_COUNT];

    /* For the same: out[0] = the `count` elements of `a` folded in halves. `out` may be `a`, and has room for
     * half of them, rounded up. */
    ab_primitive *fold[AB_OPERATION_COUNT][AB_TYPE_COUNT];
} ab_primitives;

/* Every set that this CPU can run, best first, and then NULL. */
const ab_primitives *const *ab_primitive_sets(void);

/* The type under which the tables list `type`. */
static inline abele_type ab_plain_type(abele_type type)
{
    return type == ABELE_CHAR ? ABELE_INT8 : type;
}

/* The best primitive, or NULL. Halves and narrow integers have none but SELECT; see ab_working_type. */
ab_primitive *ab_primitive_for(abele_operation operation, abele_type type);

/* The type in which elements of `type` are computed: float for half, and int32 for anything narrower. */
abele_type ab_working_type(abele_type type);

/* abele_type_convert for kernels: vectorised, and for aligned arrays of types other than quarter. */
void ab_convert(abele_type to_type, void *to, abele_type from_type, const void *from, size_t count);

/* The same for abele_type_convert_saturating, to halves. */
void ab_saturate(void *halves, abele_type from_type, const void *from, size_t count);

typedef struct ab_operation_facts {
    const char *word;
    size_t arity;
    uint64_t cycles; /* per element, on an IPU tile */
} ab_operation_facts;

/* `operation` is less than AB_OPERATION_COUNT. */
const ab_operation_facts *ab_operation(abele_operation operation);

static inline bool ab_gives_bool(abele_operation operation)
{
    return operation >= ABELE_OP_IS_FINITE && operation <= ABELE_OP_OR;
}

static inline bool ab_is_floating(abele_type type)
{
    return type == ABELE_HALF || type == ABELE_FLOAT || type == ABELE_DOUBLE;
}

static inline bool ab_is_half_or_float(abele_type type)
{
    return type == ABELE_HALF || type == ABELE_FLOAT;
}

/* Whether `type` is a type, and one that can be computed with. */
static inline bool ab_is_arithmetic(abele_type type)
{
    return abele_type_size(type) != 0 && type != ABELE_QUARTER;
}

extern const ab_primitives ab_portable_primitives, ab_avx2_primitives, ab_avx512_primitives;

#endif
