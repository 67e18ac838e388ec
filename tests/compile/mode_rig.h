/* What the tests of the floating-point mode share. */
#ifndef TESTS_COMPILE_MODE_RIG_H
#define TESTS_COMPILE_MODE_RIG_H

#include "support/rig.h"

#include <abele/float_mode.h>
#include <math.h>

#define SWITCH_ON(bits) abele_program_change_float_mode(0, bits)
#define SWITCH_OFF(bits) abele_program_change_float_mode(bits, 0)
#define STOCHASTIC SWITCH_ON(ABELE_ROUND_STOCHASTICALLY)
#define OPTIONS(...)                                                                                         \
    (&(abele_settings){.struct_size = sizeof(abele_settings),                                                \
                       .option_count = ABELE_LIST(abele_option, __VA_ARGS__)})

/* A rig_vector whose elements all start as `value`. */
static inline const abele_tensor *filled(abele_graph *graph, const char *name, abele_type type, size_t count,
                                         double value)
{
    const abele_tensor *vector = rig_vector(graph, name, type, count);
    assert_ok(abele_graph_set_initial(graph, vector, ABELE_SCALAR(value)));
    return vector;
}

static inline void read_as_doubles(abele_engine *engine, const char *name, abele_type type, size_t count,
                                   double *values)
{
    void *raw = calloc(count, abele_type_size(type));
    assert_ok(abele_engine_read(engine, name, raw, count * abele_type_size(type)) &&
              abele_type_convert(ABELE_DOUBLE, values, type, raw, count));
    free(raw);
}

static inline double mean_of(abele_engine *engine, const char *name, abele_type type, size_t count)
{
    double *values = calloc(count, sizeof *values), sum = 0;
    read_as_doubles(engine, name, type, count, values);
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    free(values);
    return sum / (double)count;
}

#define assert_near(found, wanted, within)                                                                   \
    do {                                                                                                     \
        const double found_ = (found);                                                                       \
        if (!(fabs(found_ - (wanted)) <= (within)))                                                          \
            fail_msg("%s is %.9g, and not %.9g", #found, found_, (double)(wanted));                          \
    } while (0)

#endif
