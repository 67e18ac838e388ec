/* Choosing among the sets of primitives. */
#include "ops/vector/primitives.h"

#include "base/saturation.h"

#include <abele/float_mode.h>
#include <pthread.h>

static const ab_primitives *sets[4];

static void find_sets(void)
{
    size_t count = 0;
#if defined(__x86_64__)
    __builtin_cpu_init();
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        sets[count++] = &ab_avx512_primitives;
    if (has_avx2)
        sets[count++] = &ab_avx2_primitives;
#endif
    sets[count] = &ab_portable_primitives;
}

const ab_primitives *const *ab_primitive_sets(void)
{
    static pthread_once_t found = PTHREAD_ONCE_INIT;
    pthread_once(&found, find_sets);
    return sets;
}

ab_primitive *ab_primitive_for(abele_operation operation, abele_type type)
{
    return ab_primitive_sets()[0]->apply[operation][ab_plain_type(type)];
}

abele_type ab_working_type(abele_type type)
{
    return type == ABELE_HALF ? ABELE_FLOAT : abele_type_size(type) < 4 ? ABELE_INT32 : type;
}

void ab_convert(abele_type to_type, void *to, abele_type from_type, const void *from, size_t count)
{
    ab_primitive *cast = ab_primitive_sets()[0]->cast[ab_plain_type(to_type)][ab_plain_type(from_type)];
    if (to_type == ABELE_HALF && ab_thread_saturates)
        ab_saturate(to, from_type, from, count);
    else if (cast && to_type != from_type)
        cast(to, from, from, from, count);
    else
        abele_type_convert(to_type, to, from_type, from, count);
}

void ab_saturate(void *halves, abele_type from_type, const void *from, size_t count)
{
    ab_primitive *saturate = ab_primitive_sets()[0]->saturate;
    if (saturate && from_type == ABELE_FLOAT)
        saturate(halves, from, from, from, count);
    else
        abele_type_convert_saturating(ABELE_HALF, halves, from_type, from, count);
}

const ab_operation_facts *ab_operation(abele_operation operation)
{
    static const ab_operation_facts facts[AB_OPERATION_COUNT] = {
        [ABELE_OP_TENSOR] = {"tensor", 0, 0},
        [ABELE_OP_NUMBER] = {"number", 0, 0},
        [ABELE_OP_CAST] = {"cast", 1, 1},
#define OPERATION(name, word, arity, cycles) [ABELE_OP_##name] = {word, arity, cycles},
#define REAL(name, formula)
#define SLEEF(name, formula)
#define SIGNED(name, formula)
#define UNSIGNED(name, formula)
#define BITS(name, formula)
#define LOGIC(name, formula)
#define TEST(name, formula)
#define CLASSIFY(name, formula)
#define CHOOSE(name, formula)
#include "ops/vector/operations.def"
    };
    return &facts[operation];
}
