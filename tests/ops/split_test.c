/* Splitting regions, against the rules that abele_split states. */
#include "support/support.h"

#include <abele/binding.h>

enum { MOST_SPANS = 8, MOST_ELEMENTS = 400 };

/* Every element that was given, in order. */
typedef struct elements {
    size_t count, index[MOST_ELEMENTS], region[MOST_ELEMENTS];
} elements;

static size_t random_spans(generator *random, abele_span *spans, elements *all)
{
    const size_t count = random_below(random, MOST_SPANS + 1);
    for (size_t i = 0, group = 0; i < count; i++) {
        if (random_below(random, 2))
            group++;
        const size_t begin = random_below(random, 1000);
        spans[i] = (abele_span){begin, begin + random_below(random, 4) * random_below(random, 14), group};
        for (size_t index = begin; index < spans[i].end; index++, all->count++) {
            all->index[all->count] = index;
            all->region[all->count] = group;
        }
    }
    return count;
}

static void check_pieces(const elements *all, abele_split split, size_t count, const abele_piece *pieces)
{
    size_t next = 0, grains[MOST_ELEMENTS] = {0}, in_region = 0;
    for (size_t i = 0; i < count; i++) {
        const abele_piece *piece = &pieces[i];
        const bool starts_part = i == 0 || piece->part != piece[-1].part;
        assert_true(!starts_part || next % split.grain == 0);
        if (starts_part || piece->region != piece[-1].region)
            in_region = 0;
        else
            assert_int_equal(all->region[next], all->region[next - 1]);
        assert_true(piece->begin < piece->end);
        for (size_t index = piece->begin; index < piece->end; index++, next++, in_region++) {
            assert_true(next < all->count);
            assert_int_equal(index, all->index[next]);
            grains[piece->part] += next % split.grain == 0;
        }
        assert_true(!split.most_per_region || in_region <= split.most_per_region);
    }
    assert_int_equal(next, all->count);

    const size_t parts = count ? pieces[count - 1].part + 1 : 0;
    assert_true(parts <= split.parts || split.most_per_part);
    for (size_t part = 0; part < parts; part++) {
        assert_in_range(grains[part], grains[0], grains[0] + 1);
        assert_true(parts == 1 || grains[part] * split.grain >= split.least_per_part);
        if (split.most_per_part && split.least_per_part == 0)
            assert_true(grains[part] * split.grain <= split.most_per_part);
    }
}

static void pieces_cover_the_regions_evenly(void **state)
{
    for (size_t seed = 0; seed < seed_count(3000); seed++) {
        generator random = {seed};
        abele_span spans[MOST_SPANS];
        elements all = {0};
        const size_t count = random_spans(&random, spans, &all);
        abele_split split = {.grain = 1 + random_below(&random, 5)};
        split.parts = 1 + random_below(&random, 8);
        split.least_per_part = random_below(&random, 2) * random_below(&random, 20);
        split.most_per_part = random_below(&random, 3) ? 0 : split.grain + random_below(&random, 20);
        split.most_per_region = random_below(&random, 3) ? 0 : split.grain + random_below(&random, 20);

        abele_piece *pieces;
        const ptrdiff_t piece_count = abele_spans_split(count, spans, split, &pieces);
        assert_ok(piece_count >= 0);
        check_pieces(&all, split, (size_t)piece_count, pieces);
        abele_free(pieces);
    }
}

static void the_largest_tensor_is_split_without_overflow(void **state)
{
    const size_t parts = (size_t)1 << 19;
    abele_piece *pieces;
    assert_int_equal(abele_spans_split(1, &(abele_span){.end = ABELE_MAX_ELEMENTS},
                                       (abele_split){.grain = 1, .parts = parts}, &pieces),
                     parts);
    assert_int_equal(pieces[parts - 1].begin, ABELE_MAX_ELEMENTS - ABELE_MAX_ELEMENTS / parts);
    abele_free(pieces);
}

static void impossible_splits_are_refused(void **state)
{
    const abele_span span = {0, 10, 0}, backwards = {5, 2, 0};
    abele_piece *pieces;
    assert_fails(abele_spans_split(1, &span, (abele_split){.parts = 2}, &pieces) >= 0, ABELE_ERROR_ARGUMENT,
                 "grain of 0");
    assert_fails(
        abele_spans_split(1, &span, (abele_split){.grain = 4, .parts = 2, .most_per_part = 3}, &pieces) >= 0,
        ABELE_ERROR_ARGUMENT, "3 elements per part");
    assert_fails(abele_spans_split(1, &backwards, (abele_split){.grain = 1, .parts = 1}, &pieces) >= 0,
                 ABELE_ERROR_INDEX, "[5, 2)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_cover_the_regions_evenly),
        cmocka_unit_test(the_largest_tensor_is_split_without_overflow),
        cmocka_unit_test(impossible_splits_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
