/* Finding elements by their places, against plain lists of them. */
#include "support/listed_view.h"

#include "executable/kernel_regions.h"
#include "tensor/tensor.h"

enum { VARIABLES = 3, UNSEEN = -1 };

static view_maker begin(uint64_t seed)
{
    view_maker maker = view_maker_create(seed, 4);
    for (size_t v = 0; v < VARIABLES; v++) {
        size_t shape[3];
        for (size_t d = 0; d < 3; d++)
            shape[d] = 1 + random_below(&maker.random, 9);
        listed_variable(&maker, ABELE_INT32, 3, shape, NULL);
    }
    return maker;
}

static listed_view any_view(view_maker *maker)
{
    listed_view view;
    do
        view = random_view(maker, maker->variables.items[random_below(&maker->random, VARIABLES)], 6);
    while (view.count == 0);
    return view;
}

static ab_view lowered(view_maker *maker, listed_view view)
{
    return ab_tensors_lower(ABELE_INT32, 1, &view.tensor, &maker->arena);
}

/* The element that has been seen at each place. */
typedef struct findings {
    const view_maker *maker;
    size_t count;
    ptrdiff_t *elements;
} findings;

static findings no_findings(view_maker *maker, size_t count)
{
    const findings self = {maker, count, AB_ARENA_NEW(&maker->arena, ptrdiff_t, count)};
    for (size_t i = 0; i < count; i++)
        self.elements[i] = UNSEEN;
    return self;
}

static bool note_block(void *context, const ab_block *block)
{
    const findings *self = context;
    const listed_view *variable = &self->maker->variables.items[block->variable];
    for (int64_t i = 0; i < ab_block_count(block); i++) {
        int64_t offset = block->offset, place = block->place, rest = i;
        for (const ab_axis *axis = block->axes; axis < block->axes + block->rank; rest /= axis++->extent) {
            offset += rest % axis->extent * axis->stride;
            place += rest % axis->extent * axis->place_stride;
        }
        assert_true((size_t)place < self->count && (size_t)offset < variable->count);
        assert_int_equal(self->elements[place], UNSEEN);
        self->elements[place] = (ptrdiff_t)variable->elements[offset];
    }
    return true;
}

/* The places come from a second view, of a variable with an element for each, so they may repeat, go
 * backwards and be strided in any way. Some blocks are left out of the index. */
static void selecting_composes_two_views(void **state)
{
    size_t searched = 0;
    for (uint64_t seed = 0; seed < seed_count(1500); seed++) {
        view_maker maker = begin(seed), chooser = view_maker_create(~seed, 1);
        const listed_view view = any_view(&maker);
        const listed_view places =
            random_view(&chooser, listed_variable(&chooser, ABELE_INT32, 1, &view.count, NULL), 5);
        const ab_view all = lowered(&maker, view), chosen = lowered(&chooser, places);

        ab_block *kept = AB_ARENA_NEW(&maker.arena, ab_block, all.block_count);
        size_t count = 0;
        findings present = no_findings(&maker, view.count), found = no_findings(&maker, places.count);
        for (size_t b = 0; b < all.block_count; b++)
            if (seed % 3 || random_below(&maker.random, 3)) {
                kept[count++] = all.blocks[b];
                note_block(&present, &all.blocks[b]);
            }
        ab_view_index index = ab_view_index_create(kept, count, &maker.arena);
        searched += index.places != NULL;
        for (size_t b = 0; b < chosen.block_count; b++) {
            const ab_nest nest = ab_nest_of_elements(&chosen.blocks[b]);
            assert_true(ab_view_index_select(&index, &nest, note_block, &found));
        }
        for (size_t i = 0; i < places.count; i++) {
            const size_t place = places.elements[i];
            assert_int_equal(found.elements[i],
                             present.elements[place] == UNSEEN ? UNSEEN : (ptrdiff_t)view.elements[place]);
        }
        ab_view_index_destroy(&index);
        view_maker_free(&chooser);
        view_maker_free(&maker);
    }
    assert_true(searched > 0);
}

static void a_region_selects_the_places_in_its_box(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(1000); seed++) {
        view_maker maker = begin(seed);
        const listed_view view = any_view(&maker);
        size_t begins[MOST_LISTED_DIMS], ends[MOST_LISTED_DIMS];
        for (size_t d = 0; d < view.rank; d++) {
            begins[d] = random_below(&maker.random, 2) ? 0 : random_below(&maker.random, view.shape[d]);
            ends[d] =
                view.shape[d] -
                (random_below(&maker.random, 2) ? 0 : random_below(&maker.random, view.shape[d] - begins[d]));
        }
        const abele_region region = {0, view.rank, view.shape, begins, ends};
        const ab_view blocks = lowered(&maker, view);
        ab_view_index index = ab_view_index_create(blocks.blocks, blocks.block_count, &maker.arena);
        findings found = no_findings(&maker, view.count);
        assert_true(ab_kernel_region_select(&region, &index, note_block, &found));

        size_t count = 0, lowest = SIZE_MAX, highest = 0, first, end;
        for (size_t i = 0; i < view.count; i++) {
            bool is_inside = true;
            for (size_t d = view.rank, rest = i; d-- > 0; rest /= view.shape[d])
                is_inside &= rest % view.shape[d] >= begins[d] && rest % view.shape[d] < ends[d];
            assert_int_equal(found.elements[i], is_inside ? (ptrdiff_t)view.elements[i] : UNSEEN);
            count += is_inside;
            lowest = is_inside ? AB_MIN(lowest, i) : lowest;
            highest = is_inside ? i : highest;
        }
        ab_kernel_region_bounds(&region, &first, &end);
        assert_true(ab_kernel_region_count(&region) == count && first == lowest && end == highest + 1);
        ab_view_index_destroy(&index);
        view_maker_free(&maker);
    }
}

typedef struct alignment {
    size_t pieces;
    findings found[3];
} alignment;

static void note_piece(void *context, const ab_block *blocks)
{
    alignment *self = context;
    self->pieces++;
    for (size_t v = 0; v < AB_COUNT_OF(self->found); v++) {
        assert_true(blocks[v].rank == blocks->rank && blocks[v].place == blocks->place);
        for (size_t d = 0; d < blocks->rank; d++)
            assert_true(blocks[v].axes[d].extent == blocks->axes[d].extent &&
                        blocks[v].axes[d].place_stride == blocks->axes[d].place_stride);
        note_block(&self->found[v], &blocks[v]);
    }
}

static void aligned_pieces_cover_the_range_of_each_view(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(600); seed++) {
        view_maker maker = begin(seed);
        listed_view views[3] = {any_view(&maker)};
        const size_t count = views->count, first = seed % 2 ? 0 : random_below(&maker.random, count),
                     end = seed % 2 ? count : count - random_below(&maker.random, count - first);
        ab_view_index indices[3];
        alignment seen = {0};
        for (size_t v = 0; v < 3; v++) {
            views[v] = v ? random_view_of(&maker, ABELE_INT32, count) : views[0];
            const ab_view blocks = lowered(&maker, views[v]);
            indices[v] = ab_view_index_create(blocks.blocks, blocks.block_count, &maker.arena);
            seen.found[v] = no_findings(&maker, count);
        }
        const ab_view_index *const all[] = {&indices[0], &indices[1], &indices[2]};
        assert_true(ab_views_align(all, 3, first, end, SIZE_MAX, note_piece, &seen));
        for (size_t v = 0; v < 3; v++)
            for (size_t i = 0; i < count; i++)
                assert_int_equal(seen.found[v].elements[i],
                                 i >= first && i < end ? (ptrdiff_t)views[v].elements[i] : UNSEEN);

        /* A visit now would see a place twice. */
        assert_false(ab_views_align(all, 3, first, end, seen.pieces - 1, note_piece, &seen));
        for (size_t v = 0; v < 3; v++)
            ab_view_index_destroy(&indices[v]);
        view_maker_free(&maker);
    }
}

static void equal_views_have_the_same_elements(void **state)
{
    size_t equal = 0, unequal = 0;
    for (uint64_t seed = 0; seed < seed_count(1000); seed++) {
        view_maker maker = begin(seed);
        const listed_view a = any_view(&maker), b = random_view(&maker, a, 2);
        const ab_view first = lowered(&maker, a), again = lowered(&maker, a), second = lowered(&maker, b);
        assert_true(ab_views_equal(&first, &again));
        const bool is_equal = ab_views_equal(&first, &second);
        assert_true(!is_equal || (a.count == b.count &&
                                  memcmp(a.elements, b.elements, a.count * sizeof *a.elements) == 0));
        equal += is_equal;
        unequal += !is_equal && a.count == b.count;
        view_maker_free(&maker);
    }
    assert_true(equal > 0 && unequal > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(selecting_composes_two_views),
        cmocka_unit_test(a_region_selects_the_places_in_its_box),
        cmocka_unit_test(aligned_pieces_cover_the_range_of_each_view),
        cmocka_unit_test(equal_views_have_the_same_elements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
