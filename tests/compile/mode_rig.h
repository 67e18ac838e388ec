/* What the tests of the floating-point mode share. */
#ifndef TESTS_COMPILE_MODE_RIG_H
#define TESTS_COMPILE_MODE_RIG_H

#include "support/host_rig.h"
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
    assert_ok(abele_engine_read(engine, name, raw, count * abele_type_size(type)));
    assert_ok(abele_type_convert(ABELE_DOUBLE, values, type, raw, count));
    free(raw);
}

static inline abele_graph *saturating_graph(size_t replicas)
{
    abele_graph *graph = rig_graph(replicas);
    assert_ok(abele_graph_saturate_halves(graph));
    return graph;
}

/* The half that saturation gives, by way of the plain conversion. */
static inline double saturated(double exact)
{
    uint16_t bits;
    double rounded = 0;
    assert_ok(abele_type_convert(ABELE_HALF, &bits, ABELE_DOUBLE, &exact, 1) &&
              abele_type_convert(ABELE_DOUBLE, &rounded, ABELE_HALF, &bits, 1));
    return isinf(rounded) && isfinite(exact) ? copysign(65504, exact) : rounded;
}

/* Halves of every kind, of which half are large, except for stretches that fill whole vectors with small
 * ones. */
static inline void write_odd_halves(abele_engine *engine, const char *name, size_t count, uint32_t seed,
                                    double *values)
{
    static const uint16_t edges[] = {0x7bff, 0xfbff, 0x7c00, 0xfc00, 0x7e00, 0, 0x8000, 1, 0x4c00, 0x4bff};
    uint16_t *bits = calloc(count, sizeof *bits);
    for (size_t i = 0; i < count; i++) {
        seed = seed * 1664525 + 1013904223;
        const uint16_t drawn = (uint16_t)(seed >> 16);
        bits[i] = i % 4 == 0 ? edges[drawn % (sizeof edges / sizeof *edges)] : i % 2 ? drawn | 0x7000 : drawn;
        if (i / 64 % 3 == 1)
            bits[i] = (drawn & 0x8fff) | 0x3000;
    }
    assert_ok(abele_engine_write(engine, name, bits, count * sizeof *bits));
    assert_ok(abele_type_convert(ABELE_DOUBLE, values, ABELE_HALF, bits, count));
    free(bits);
}

static inline void assert_same_number(double found, double wanted)
{
    if (isnan(wanted) ? !isnan(found) : found != wanted || !signbit(found) != !signbit(wanted))
        fail_msg("%.9g should be %.9g", found, wanted);
}

/* Takes over the graph, and gives what a file brings back. */
static inline abele_executable *by_way_of_file(abele_graph *graph, abele_program *steps)
{
    abele_executable *made = compile_program(graph, steps);
    assert_ok(abele_executable_save(made, scratch_file("saved.abele").text));
    abele_executable_release(made);
    return abele_executable_load(scratch_file("saved.abele").text);
}

/* The first three rig_vectors are "x", "y" and "z", of `count` halves, and `engine` has made the last from
 * the others. Compiled loops and lanes must make the same. Takes over the executable. */
static inline void expect_same_when_specialised(abele_executable *executable, abele_engine *engine,
                                                size_t count)
{
    ab_tuning tuning = ab_tuning_for(1);
    tuning.specialise_above_ns = 0;
    tuning.forced_lanes = 16;
    host_rig rig =
        host_rig_create(executable, (ab_backend_options){.threads = 1, .specialise = true}, &tuning);
    uint16_t *bits = calloc(count, sizeof *bits);
    for (size_t input = 0; input < 2; input++) {
        assert_ok(abele_engine_read(engine, input ? "y" : "x", bits, count * sizeof *bits));
        rig.backend->write(rig.backend, NULL, rig.writes[input], 0, bits);
    }
    assert_ok(ab_flow_run(rig.flow, 0) && abele_engine_read(engine, "z", bits, count * sizeof *bits));
    void *found = host_rig_read(&rig, 2);
    expect_same_elements("z", ABELE_HALF, count, found, bits);
    free(found);
    free(bits);
    host_rig_destroy(&rig);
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
