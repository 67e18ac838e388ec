/* A group's inputs are all staged before any output is written, so the two may overlap.
 *
 * Reductions take the members in order. Integers are combined in 64 bits, which wrap, and half in float; the
 * result is then converted. AND and OR are logical, and the others follow base/arithmetic.h. */
#include "runtime/collective.h"

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/saturation.h"
#include "base/text.h"
#include "runtime/peers.h"
#include "tensor/type.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* ---- Reductions, a batch of elements at a time ---- */

enum { BATCH = 512 };

static bool is_signed(abele_type type)
{
    return type == ABELE_CHAR || type == ABELE_INT8 || type == ABELE_INT16 || type == ABELE_INT32 ||
           type == ABELE_INT64;
}

#define FOLD(expression)                                                                                     \
    for (size_t i = 0; i < count; i++)                                                                       \
        totals[i] = (expression);

/* `sign` is the sign bit for a signed type, and flipping it makes unsigned comparison right; else 0. */
static void fold_integers(abele_reduction reduction, uint64_t *totals, const uint64_t *terms, size_t count,
                          uint64_t sign)
{
    /* clang-format off */
    switch (reduction) {
    case ABELE_REDUCE_ADD:
    case ABELE_REDUCE_MEAN:       FOLD(AB_PLUS(totals[i], terms[i])) break;
    case ABELE_REDUCE_MULTIPLY:   FOLD(AB_TIMES(totals[i], terms[i])) break;
    case ABELE_REDUCE_MIN:        FOLD(AB_SMALLER(totals[i] ^ sign, terms[i] ^ sign) ^ sign) break;
    case ABELE_REDUCE_MAX:        FOLD(AB_LARGER(totals[i] ^ sign, terms[i] ^ sign) ^ sign) break;
    case ABELE_REDUCE_AND:        FOLD(totals[i] && terms[i]) break;
    case ABELE_REDUCE_OR:         FOLD(totals[i] || terms[i]) break;
    case ABELE_REDUCE_SQUARE_ADD: FOLD(AB_PLUS(totals[i], terms[i] * terms[i])) break;
    case ABELE_REDUCE_LOG_ADD:    break; /* refused when the step is made or loaded */
    }
    /* clang-format on */
}

/* One operation on floats, done in double and then rounded, gives the bits that it gives in float. */
static double rounded(double value, bool to_float)
{
    return to_float ? (float)value : value;
}

static void fold_reals(abele_reduction reduction, double *totals, const double *terms, size_t count,
                       bool in_float)
{
    /* clang-format off */
    switch (reduction) {
    case ABELE_REDUCE_ADD:
    case ABELE_REDUCE_MEAN:       FOLD(rounded(AB_PLUS(totals[i], terms[i]), in_float)) break;
    case ABELE_REDUCE_MULTIPLY:   FOLD(rounded(AB_TIMES(totals[i], terms[i]), in_float)) break;
    case ABELE_REDUCE_MIN:        FOLD(AB_SMALLER(totals[i], terms[i])) break;
    case ABELE_REDUCE_MAX:        FOLD(AB_LARGER(totals[i], terms[i])) break;
    case ABELE_REDUCE_AND:        FOLD(totals[i] != 0 && terms[i] != 0) break;
    case ABELE_REDUCE_OR:         FOLD(totals[i] != 0 || terms[i] != 0) break;
    case ABELE_REDUCE_SQUARE_ADD: FOLD(rounded(totals[i] + rounded(terms[i] * terms[i], in_float), in_float)) break;
    case ABELE_REDUCE_LOG_ADD:    break;
    }
    /* clang-format on */
}

/* `count` elements of each member, at most a batch, whose parts are `distance` bytes apart. */
typedef struct operands {
    const abele_collective *collective;
    abele_type type;
    const char *first;
    size_t distance, count;
} operands;

static void reduce_integers(const operands *in, void *result)
{
    const abele_reduction reduction = in->collective->reduction;
    const size_t members = in->collective->members, count = in->count;
    const uint64_t sign = (uint64_t)is_signed(in->type) << 63;
    const uint64_t identity = reduction == ABELE_REDUCE_MIN ? ~sign
                              : reduction == ABELE_REDUCE_MAX
                                  ? sign
                                  : reduction == ABELE_REDUCE_MULTIPLY || reduction == ABELE_REDUCE_AND;
    uint64_t totals[BATCH], terms[BATCH];
    FOLD(identity)
    for (size_t member = 0; member < members; member++) {
        abele_type_convert(ABELE_UINT64, terms, in->type, in->first + member * in->distance, count);
        fold_integers(reduction, totals, terms, count, sign);
    }
    if (reduction == ABELE_REDUCE_MEAN)
        FOLD(sign ? (uint64_t)((int64_t)totals[i] / (int64_t)members) : totals[i] / members)
    abele_type_convert(in->type, result, ABELE_UINT64, totals, count);
}

static void reduce_reals(const operands *in, void *result)
{
    const abele_reduction reduction = in->collective->reduction;
    const size_t members = in->collective->members, count = in->count;
    const double identity = reduction == ABELE_REDUCE_MIN || reduction == ABELE_REDUCE_MAX        ? NAN
                            : reduction == ABELE_REDUCE_MULTIPLY || reduction == ABELE_REDUCE_AND ? 1
                                                                                                  : -0.0;
    double totals[BATCH], terms[BATCH];
    FOLD(identity)
    for (size_t member = 0; member < members; member++) {
        abele_type_convert(ABELE_DOUBLE, terms, in->type, in->first + member * in->distance, count);
        fold_reals(reduction, totals, terms, count, in->type != ABELE_DOUBLE);
    }
    if (reduction == ABELE_REDUCE_MEAN)
        FOLD(totals[i] / (double)members)
    abele_type_convert(in->type, result, ABELE_DOUBLE, totals, count);
}

/* The same bits as reduce_reals gives, for a whole batch of the commonest case. */
static void add_floats(const operands *in, void *result)
{
    const size_t members = in->collective->members, count = BATCH;
    float totals[BATCH], terms[BATCH];
    FOLD(-0.0F)
    for (size_t member = 0; member < members; member++) {
        memcpy(terms, in->first + member * in->distance, sizeof terms);
        FOLD(totals[i] + terms[i])
    }
    if (in->collective->reduction == ABELE_REDUCE_MEAN)
        FOLD(totals[i] / (float)members)
    memcpy(result, totals, sizeof totals);
}

void ab_collective_reduce(const abele_collective *collective, abele_type type, size_t count,
                          const char *inputs, size_t distance, char *result)
{
    const size_t size = abele_type_size(type);
    const bool adds_floats = type == ABELE_FLOAT && (collective->reduction == ABELE_REDUCE_ADD ||
                                                     collective->reduction == ABELE_REDUCE_MEAN);
    for (size_t done = 0; done < count; done += BATCH) {
        const operands batch = {collective, type, inputs + done * size, distance,
                                AB_MIN(count - done, BATCH)};
        if (adds_floats && batch.count == BATCH)
            add_floats(&batch, result + done * size);
        else
            (ab_type_is_integral(type) ? reduce_integers : reduce_reals)(&batch, result + done * size);
    }
}

void ab_collective_reduce_step(const ab_step *step, size_t count, const char *inputs, size_t distance,
                               char *result)
{
    ab_thread_saturates = step->number == 1;
    ab_collective_reduce(step->collective, step->views[0].type, count, inputs, distance, result);
    ab_thread_saturates = false;
}

/* ---- Groups ---- */

/* Staging holds every member's input, and then room for one more, padded to a whole share for each member. */
size_t ab_collective_staging_bytes(const ab_step *step)
{
    const size_t members = step->collective->members;
    const ab_view *from = &step->views[0];
    return (members * from->count + ab_round_up(from->count, members)) * abele_type_size(from->type);
}

static ab_replicas group_of(const abele_collective *collective, size_t replica)
{
    const size_t first = replica - replica / collective->stride % collective->members * collective->stride;
    ab_replicas group = 0;
    for (size_t member = 0; member < collective->members; member++)
        group |= ab_replica_bit(first + member * collective->stride);
    return group;
}

static ab_phrase step_phrase(const ab_step *step)
{
    static const char *const kinds[] = {"all-reduce", "all-gather", "reduce-scatter", "all-to-all",
                                        "equality check"};
    const char *kind = kinds[step->collective->kind];
    return *step->name ? ab_phrase_of("the %s '%s'", kind, step->name) : ab_phrase_of("the %s", kind);
}

static bool check_equal(const ab_step *step, size_t first, const char *inputs)
{
    const size_t size = abele_type_size(step->views[0].type), bytes = ab_view_bytes(&step->views[0]);
    for (size_t member = 1; member < step->collective->members; member++) {
        const char *other = inputs + member * bytes;
        if (memcmp(inputs, other, bytes) == 0)
            continue;
        size_t element = 0;
        while (memcmp(inputs + element * size, other + element * size, size) == 0)
            element++;
        return ab_fail(ABELE_ERROR_REPLICATION, "%s failed: replicas %zu and %zu differ in element %zu",
                       step_phrase(step).text, first, first + member * step->collective->stride, element);
    }
    return true;
}

const char *ab_collective_output(const abele_collective *collective, const ab_view *input, size_t member,
                                 char *staging)
{
    const size_t members = collective->members, bytes = ab_view_bytes(input),
                 share = ab_divide_up(input->count, members) * abele_type_size(input->type);
    char *result = staging + members * bytes;
    switch (collective->kind) {
    case ABELE_ALL_GATHER:
        return staging;
    case ABELE_REDUCE_SCATTER:
        memset(result + bytes, 0, members * share - bytes);
        return result + member * share;
    case ABELE_ALL_TO_ALL:
        for (size_t other = 0; other < members; other++)
            memcpy(result + other * share, staging + other * bytes + member * share, share);
        return result;
    default:
        return result;
    }
}

static bool run_group(const ab_step *step, const ab_port *ports, size_t first, char *inputs)
{
    const abele_collective *collective = step->collective;
    const ab_view *input = ports[0].view;
    const size_t members = collective->members, bytes = ab_view_bytes(input);
    assert(members > 0);
    const ab_peers *peers = ports->backend->peers;
    const bool is_done = peers && peers->collect && peers->collect(ports, first, inputs);
    for (size_t member = 0; member < members && !is_done; member++)
        ab_port_read(&ports[0], first + member * collective->stride, inputs + member * bytes);
    if (collective->kind == ABELE_ASSERT_EQUAL)
        return check_equal(step, first, inputs);
    if (is_done)
        return true;

    if (collective->kind == ABELE_ALL_REDUCE || collective->kind == ABELE_REDUCE_SCATTER)
        ab_collective_reduce_step(step, input->count, inputs, bytes, inputs + members * bytes);
    for (size_t member = 0; member < members; member++)
        ab_port_write(&ports[1], first + member * collective->stride,
                      ab_collective_output(collective, input, member, inputs));
    return true;
}

bool ab_collective_run(const ab_step *step, const ab_port *ports, ab_replicas replicas, char *staging)
{
    const ab_peers *peers = ports->backend->peers;
    replicas <<= peers ? peers->first_replica : 0;
    const ab_replicas present = replicas | (peers ? peers->elsewhere : 0);
    ab_replicas leaders = 0;
    for (ab_replicas rest = replicas; rest;) {
        const size_t replica = ab_first_replica(rest);
        const ab_replicas group = group_of(step->collective, replica);
        if (group & ~present)
            return ab_fail(ABELE_ERROR_REPLICATION,
                           "replica %zu reached %s, but replica %zu of its group took another way; give the "
                           "members of a group the same predicates",
                           replica, step_phrase(step).text, ab_first_replica(group & ~present));
        leaders |= ab_replica_bit(ab_first_replica(group));
        rest &= ~group;
    }
    AB_EACH_REPLICA (first, leaders)
        if (!run_group(step, ports, first, staging))
            return false;
    return true;
}
