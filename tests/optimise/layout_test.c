/* Gangs and layouts change no bit, and a gang's fields are just its members'. */
#include "support/random_program.h"
#include "support/random_stencils.h"

#include "host/backend.h"
#include "host/host.h"
#include "optimise/families.h"
#include "optimise/optimise.h"
#include "runtime/flow.h"

#include <assert.h>

typedef struct tally {
    size_t relocated, with_ghosts, padded, fields[AB_WIDE_GATHERED + 1], partial_gangs;
} tally;

/* ---- Wide fields ---- */

/* For each place, its variable and offset as one number, which is not 0. */
static bool list_run(void *places, const ab_block *run)
{
    for (int64_t i = 0; i < ab_block_count(run); i++) {
        assert_int_equal(((uint64_t *)places)[run->place + i], 0);
        ((uint64_t *)places)[run->place + i] =
            ((uint64_t)(run->variable + 1) << 32) + (uint64_t)(run->offset + i);
    }
    return true;
}

static uint64_t *list_elements(const ab_view *view)
{
    uint64_t *places = AB_NEW(uint64_t, view->count);
    for (size_t b = 0; b < view->block_count; b++)
        ab_block_each_run(&view->blocks[b], list_run, places);
    return places;
}

/* Checks one lane's places, and returns how many it has. */
static size_t check_lane(const ab_wide_field *wide, const uint64_t *places, const ab_field *own, size_t width,
                         size_t lane)
{
    uint64_t *expected = list_elements(&own->view);
    const size_t rows = own->row_ends ? 1 : own->row_count;
    for (size_t i = 0; own->view.block_count && i < own->view.count; i++) {
        const size_t size = own->view.count / rows,
                     pitch = wide->field.view.count / (own->row_ends ? 1 : wide->field.row_count);
        assert_int_equal(
            places[wide->kind == AB_WIDE_SHARED ? i : i / size * pitch + i % size * width + lane],
            expected[i]);
    }
    free(expected);
    return own->view.block_count ? own->view.count : 0;
}

static void check_gang(const ab_compute_set *set, const ab_gang *gang, size_t width, size_t f)
{
    const ab_wide_field *wide = &gang->fields[f];
    uint64_t *places = list_elements(&wide->field.view);
    size_t owned = 0, covered = 0;
    for (size_t l = 0; l < width; l++)
        if (gang->members[l] != AB_NO_VERTEX)
            owned += check_lane(wide, places, &set->vertices[gang->members[l]].fields[f], width, l);
    for (size_t p = 0; p < wide->field.view.count; p++)
        covered += places[p] != 0;
    assert_int_equal(covered, wide->kind == AB_WIDE_GATHERED ? owned : wide->field.view.count);
    free(places);
}

static void check_family(const abele_executable *executable, const ab_compute_set *set,
                         const ab_family *family, tally *counts)
{
    bool *is_seated = AB_NEW(bool, set->vertex_count);
    for (const ab_gang *gang = family->gangs; gang < family->gangs + family->gang_count; gang++) {
        const ab_gang_shape *shape = &family->shapes[gang->shape];
        for (size_t l = 0; l < shape->width; l++) {
            assert_true(gang->members[l] == AB_NO_VERTEX ? shape->may_lack_lanes
                                                         : !is_seated[gang->members[l]]);
            if (gang->members[l] != AB_NO_VERTEX)
                is_seated[gang->members[l]] = true;
        }
        counts->partial_gangs += shape->may_lack_lanes;
        for (size_t f = 0; f < executable->vertex_types.items[family->type].field_count; f++) {
            check_gang(set, gang, shape->width, f);
            counts->fields[gang->fields[f].kind]++;
        }
    }
    for (size_t m = 0; m < family->member_count; m++)
        assert_true(is_seated[family->members[m]] == (family->gang_count > 0));
    free(is_seated);
}

static void check_optimised(const abele_executable *given, const ab_optimised *optimised, tally *counts)
{
    const abele_executable *copy = ab_optimised_executable(optimised);
    for (size_t s = 0; s < copy->sets.count; s++) {
        const ab_families families = ab_optimised_families(optimised, s);
        for (size_t f = 0; f < families.count; f++)
            check_family(copy, &copy->sets.items[s], &families.items[f], counts);
    }
    bool has_ghosts = false;
    for (size_t s = 0; s < copy->steps.count; s++)
        has_ghosts |= strcmp(copy->steps.items[s].name, "ghosts") == 0;
    counts->with_ghosts += has_ghosts;
    /* Without lanes, no other panel is larger than the variable that it is named for. */
    bool is_padded = false;
    for (size_t p = given->variables.count; p < copy->variables.count; p++)
        for (const ab_variable *old = copy->variables.items;
             old < copy->variables.items + given->variables.count; old++)
            is_padded |= old->residence == AB_UNSTORED && old->name == copy->variables.items[p].name &&
                         old->count < copy->variables.items[p].count;
    counts->padded += is_padded;
    counts->relocated += copy->variables.count > given->variables.count;
}

/* ---- Results ---- */

typedef AB_ARRAY(uint32_t) word_list;

/* What the host reads after each of three runs. The first starts from the initial values, and before each of
 * the others it writes more. */
static word_list run_thrice(const abele_executable *executable, ab_backend *backend)
{
    enum { MOST_HANDLES = 3 };
    ab_host_io *io = ab_host_io_create(executable, false);
    ab_flow *flow = ab_flow_create(executable, backend, io);
    ab_access *reads[MOST_HANDLES] = {0}, *writes[MOST_HANDLES] = {0};
    for (size_t h = 0; h < executable->host_writes.count; h++)
        writes[h] = backend->plan_access(backend, &executable->host_writes.items[h].view);
    for (size_t h = 0; h < executable->host_reads.count; h++)
        reads[h] = backend->plan_access(backend, &executable->host_reads.items[h].view);
    assert_ok(flow && backend->prepare(backend) && backend->reset(backend));

    word_list seen = {0};
    generator random = {0};
    for (size_t run = 0; run < 3; run++) {
        for (size_t h = 0; run && h < executable->host_writes.count + run - 2; h++) {
            const size_t first = seen.count;
            for (size_t i = 0; i < executable->host_writes.items[h].view.count; i++)
                AB_PUSH(&seen, (uint32_t)random_bits(&random));
            backend->write(backend, NULL, writes[h], 0, seen.items + first);
        }
        assert_ok(ab_flow_run(flow, 0));
        for (size_t h = 0; h < executable->host_reads.count; h++) {
            const size_t first = seen.count;
            for (size_t i = 0; i < executable->host_reads.items[h].view.count; i++)
                AB_PUSH(&seen, 0);
            backend->read(backend, NULL, reads[h], 0, seen.items + first);
        }
    }
    ab_flow_destroy(flow);
    ab_host_io_destroy(io);
    return seen;
}

static void compare(uint64_t seed, bool compiled, unsigned lanes, tally *counts)
{
    abele_executable *executable = random_stencils_create(seed, compiled);
    ab_backend *plain = ab_host_create(executable, &(ab_backend_options){1, .skipped_passes = AB_ALL_PASSES});
    ab_tuning tuning = random_program_tuning(seed);
    tuning.forced_lanes = lanes;
    ab_backend *host = ab_host_create_tuned(
        executable, &(ab_backend_options){1 + seed % 3, .specialise = compiled}, &tuning, NULL);
    assert(plain && host);
    check_optimised(executable, ((const ab_host *)host)->optimised, counts);
    const word_list expected = run_thrice(executable, plain), found = run_thrice(executable, host);
    for (size_t i = 0; i < expected.count; i++)
        if (found.items[i] != expected.items[i])
            fail_msg("seed %llu, %u lanes: word %zu is %u, not %u", (unsigned long long)seed, lanes, i,
                     found.items[i], expected.items[i]);
    free(expected.items);
    free(found.items);
    plain->destroy(plain);
    host->destroy(host);
    abele_executable_release(executable);
}

static void interleaving_changes_no_bit(void **state)
{
    tally counts = {0};
    const size_t seeds = seed_count(150);
    for (uint64_t seed = 0; seed < seeds; seed++)
        compare(seed, false, 2U << seed % 4, &counts);
    assert_true(counts.relocated > seeds / 2 && counts.with_ghosts > seeds / 4 && counts.partial_gangs > 0);
    for (size_t kind = 0; kind < AB_COUNT_OF(counts.fields); kind++)
        assert_true(counts.fields[kind] > seeds);
}

static void storage_by_block_and_padding_change_no_bit(void **state)
{
    tally counts = {0};
    const size_t seeds = seed_count(60);
    for (uint64_t seed = 100000; seed < 100000 + seeds; seed++)
        compare(seed, false, 1, &counts);
    assert_true(counts.relocated > seeds / 4 && counts.with_ghosts > seeds / 10 &&
                counts.padded > seeds / 10);
}

static void compiled_gangs_change_no_bit(void **state)
{
    tally counts = {0};
    for (uint64_t seed = 200000; seed < 200000 + seed_count(3); seed++)
        compare(seed, true, ab_gang_width(), &counts);
    assert_true(counts.fields[AB_WIDE_IN_PLACE] > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(interleaving_changes_no_bit),
        cmocka_unit_test(storage_by_block_and_padding_change_no_bit),
        cmocka_unit_test(compiled_gangs_change_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
