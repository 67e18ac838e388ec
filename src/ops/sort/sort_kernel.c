/* See sort_kernel.h.
 *
 * Many rows, or short ones, are shared out whole. A few long rows take several stages. Each box of the first
 * sorts its part of a row into one run, so there are only as many runs as the host wanted boxes. Each box of
 * the last finds where its part of the result begins in every run, and merges from there. */
#include "ops/sort/sort_kernel.h"

#include "ops/box.h"
#include "ops/sort/ranking.h"

#include <string.h>

/* A part of a long row has at least this many keys. */
#define GRAIN_KEYS ((size_t)1 << 13)

/* A merge makes so many at a time: enough to pay for searching every run, and few enough for the cache. */
#define MERGED_KEYS ((size_t)1 << 14)

/* With this many rows there is enough to share, and they are not cut. */
#define ENOUGH_ROWS 64

/* In multiply-adds, for each key. */
#define OPERATIONS_TO_SORT 200
#define OPERATIONS_TO_REJECT 20

/* On a tile, for each key and each doubling of k. */
#define CYCLES_PER_COMPARISON 8

/* The stages of long rows. The middle two are for results that are not in the order in which they are chosen.
 */
enum { MAKE_RUNS, TRIM_RUNS, REVERSE_RUNS, MERGE_RUNS };

enum { ROW, PLACE };

/* ---- Planning ---- */

static size_t row_length(const abele_array *array)
{
    return array->shape[array->rank - 1];
}

static bool has_rows_of(const abele_array *array, const abele_array *keys, size_t length)
{
    return array->rank == keys->rank && row_length(array) == length &&
           memcmp(array->shape, keys->shape, (keys->rank - 1) * sizeof *keys->shape) == 0;
}

static bool operands_fit(size_t count, const abele_array *operands)
{
    const abele_array *keys = &operands[AB_SORT_KEYS], *chosen = &operands[AB_SORT_CHOSEN_KEYS];
    if (keys->rank == 0 || chosen->rank == 0 || keys->type == ABELE_QUARTER || chosen->type != keys->type)
        return false;
    const size_t length = row_length(keys), k = row_length(chosen);
    return k <= length && length <= (size_t)1 << 32 && has_rows_of(chosen, keys, k) &&
           (count <= AB_SORT_CHOSEN_OTHERS ||
            (has_rows_of(&operands[AB_SORT_CHOSEN_OTHERS], keys, k) &&
             operands[AB_SORT_CHOSEN_OTHERS].type ==
                 (count > AB_SORT_VALUES ? operands[AB_SORT_VALUES].type : ABELE_UINT32))) &&
           (count <= AB_SORT_VALUES || has_rows_of(&operands[AB_SORT_VALUES], keys, length));
}

typedef struct sorting {
    const abele_kernel_call *call;
    size_t rows, length, k;
    bool largest, descending;

    /* A long row has several segments, each with a slot of items and one of spare ones. A run takes over the
     * slots of the segments that it covers, and the first of those holds its length. */
    size_t segment_keys, segments, slot_items;
} sorting;

static sorting describe(const abele_kernel_call *call)
{
    const ab_sort_parameters *parameters = call->parameters;
    const size_t length = row_length(&call->operands[AB_SORT_KEYS]),
                 k = row_length(&call->operands[AB_SORT_CHOSEN_KEYS]);
    sorting self = {call,
                    call->operands[AB_SORT_KEYS].count / length,
                    length,
                    k,
                    k == length ? parameters->descending : parameters->largest,
                    parameters->descending,
                    .segment_keys = length};
    if (self.rows < ENOUGH_ROWS && length >= 4 * GRAIN_KEYS)
        self.segment_keys = AB_MAX(GRAIN_KEYS, ab_divide_up(length, AB_MOST_RUNS));
    self.segments = ab_divide_up(length, self.segment_keys);
    self.slot_items = ab_room_to_choose(self.segment_keys, k);
    return self;
}

/* The workspace of one row, in items: the lengths of its runs, their items, and the spare ones. */
static size_t row_workspace(const sorting *self)
{
    return self->segments * (1 + 2 * self->slot_items);
}

static void plan_long_rows(const sorting *self, double per_key, abele_kernel_plan *plan)
{
    const size_t rows = self->rows;
    plan->spaces[MAKE_RUNS] = (abele_space){2, {rows, self->length}, {1, self->segment_keys}, per_key};
    if (self->largest != self->descending) {
        plan->spaces[TRIM_RUNS] = (abele_space){1, {rows}, {1}, OPERATIONS_TO_SORT * (double)self->segments};
        plan->spaces[REVERSE_RUNS] = plan->spaces[MAKE_RUNS];
        plan->spaces[REVERSE_RUNS].operations = OPERATIONS_TO_SORT * (double)self->k / (double)self->length;
    }
    plan->spaces[MERGE_RUNS] = (abele_space){2, {rows, self->k}, {1, GRAIN_KEYS}, OPERATIONS_TO_SORT};
    plan->workspace_bytes = rows * row_workspace(self) * sizeof(ab_sort_item);
    plan->scratch_bytes = 2 * AB_MIN(self->k, MERGED_KEYS) * sizeof(ab_sort_item);
}

static bool plan_sort(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->never_fails = true;
    if (call->operand_count <= AB_SORT_CHOSEN_KEYS || call->operand_count > AB_SORT_VALUES + 1 ||
        call->parameter_bytes != sizeof(ab_sort_parameters) ||
        !operands_fit(call->operand_count, call->operands))
        return ab_fail(ABELE_ERROR_ARGUMENT, "the keys, values and results of a sort do not fit");
    if (call->operands[AB_SORT_CHOSEN_KEYS].count == 0)
        return true;
    const sorting self = describe(call);
    const double per_key = OPERATIONS_TO_REJECT + OPERATIONS_TO_SORT * (double)self.k / (double)self.length;
    plan->strided = ABELE_ALL_OPERANDS;
    plan->cycles = self.rows * self.length * CYCLES_PER_COMPARISON * (uint64_t)(64 - __builtin_clzll(self.k));
    if (self.segments > 1) {
        plan_long_rows(&self, per_key, plan);
    } else {
        plan->spaces[0] = (abele_space){1, {self.rows}, {1}, per_key * (double)self.length};
        plan->scratch_bytes = 2 * self.slot_items * sizeof(ab_sort_item);
    }
    return true;
}

/* After the first stage, any key of a row may be looked up by its position. */
static void touch_sort(const abele_kernel_call *call, size_t stage, const abele_box *box,
                       abele_region_visitor *visit, void *context)
{
    const sorting self = describe(call);
    if (self.segments == 1) {
        ab_touch_each_row(call, self.rows, box, visit, context);
        return;
    }
    for (size_t operand = 0; operand < (stage == MERGE_RUNS ? call->operand_count : 1); operand++) {
        const bool is_cut =
            stage == MAKE_RUNS || operand == AB_SORT_CHOSEN_KEYS || operand == AB_SORT_CHOSEN_OTHERS;
        ab_touch_matrix(call, operand, self.rows, box->begin[ROW], box->end[ROW],
                        is_cut ? box->begin[PLACE] : 0, is_cut ? box->end[PLACE] : SIZE_MAX, visit, context);
    }
}

/* ---- Running ---- */

static char *row_start(const abele_array *array, size_t row)
{
    ptrdiff_t offset = 0;
    for (size_t dim = array->rank - 1; dim-- > 0; row /= array->shape[dim])
        offset += (ptrdiff_t)(row % array->shape[dim]) * array->strides[dim];
    return (char *)array->data + offset * (ptrdiff_t)abele_type_size(array->type);
}

static ab_key_row keys_of(const sorting *self, size_t row, bool largest_first)
{
    const abele_array *keys = &self->call->operands[AB_SORT_KEYS];
    return ab_key_row_of(keys, row_start(keys, row), largest_first);
}

/* Writes the elements of `from` at the items' positions, or without it the positions, from `place` on. */
static void write_chosen(const abele_array *to, const abele_array *from, size_t row, size_t place,
                         const ab_sort_item *items, size_t count)
{
    const size_t bytes = abele_type_size(to->type);
    const ptrdiff_t to_stride = to->strides[to->rank - 1] * (ptrdiff_t)bytes,
                    from_stride = from ? from->strides[from->rank - 1] * (ptrdiff_t)bytes : 0;
    char *out = row_start(to, row) + (ptrdiff_t)place * to_stride;
    const char *in = from ? row_start(from, row) : NULL;
    for (size_t i = 0; i < count; i++) {
        const uint32_t position = (uint32_t)items[i];
        ab_store_bits(out + (ptrdiff_t)i * to_stride, bytes,
                      from ? ab_load_bits(in + position * from_stride, bytes) : position);
    }
}

static void write_results(const sorting *self, size_t row, size_t place, const ab_sort_item *items,
                          size_t count)
{
    const abele_array *operands = self->call->operands;
    write_chosen(&operands[AB_SORT_CHOSEN_KEYS], &operands[AB_SORT_KEYS], row, place, items, count);
    if (self->call->operand_count > AB_SORT_CHOSEN_OTHERS)
        write_chosen(&operands[AB_SORT_CHOSEN_OTHERS],
                     self->call->operand_count > AB_SORT_VALUES ? &operands[AB_SORT_VALUES] : NULL, row,
                     place, items, count);
}

static void sort_whole_row(const sorting *self, size_t row)
{
    ab_sort_item *items = self->call->scratch, *spare = items + self->slot_items;
    ab_key_row keys = keys_of(self, row, self->largest);
    ab_choose_items(&keys, 0, self->length, self->k, items, spare);
    if (self->largest != self->descending) {
        keys = keys_of(self, row, self->descending);
        ab_sort_items(&keys, items, spare, self->k);
    }
    write_results(self, row, 0, items, self->k);
}

typedef struct slot {
    uint64_t *length; /* 0 unless a run begins here */
    ab_sort_item *items, *spare;
} slot;

static slot slot_of(const sorting *self, size_t row, size_t segment)
{
    uint64_t *lengths = (uint64_t *)self->call->workspace + row * row_workspace(self);
    ab_sort_item *items = lengths + self->segments + segment * self->slot_items;
    return (slot){lengths + segment, items, items + self->segments * self->slot_items};
}

static void make_run(const sorting *self, size_t row, size_t begin, size_t end)
{
    const slot run = slot_of(self, row, begin / self->segment_keys);
    const ab_key_row keys = keys_of(self, row, self->largest);
    memset(run.length, 0, ab_divide_up(end - begin, self->segment_keys) * sizeof *run.length);
    *run.length = AB_MIN(self->k, end - begin);
    ab_choose_items(&keys, begin, end, *run.length, run.items, run.spare);
}

static void list_runs(const sorting *self, size_t row, ab_sorted_runs *runs)
{
    runs->count = 0;
    for (size_t segment = 0; segment < self->segments; segment++) {
        const slot run = slot_of(self, row, segment);
        runs->items[runs->count] = run.items;
        runs->lengths[runs->count] = *run.length;
        runs->count += *run.length > 0;
    }
}

/* Leaves in each run only what is among the k of the whole row. */
static void trim_runs(const sorting *self, size_t row)
{
    const ab_key_row keys = keys_of(self, row, self->largest);
    ab_sorted_runs runs;
    size_t chosen[AB_MOST_RUNS];
    list_runs(self, row, &runs);
    ab_runs_skip(&keys, &runs, self->k, chosen);
    for (size_t segment = 0, r = 0; segment < self->segments; segment++) {
        uint64_t *length = slot_of(self, row, segment).length;
        if (*length > 0)
            *length = chosen[r++];
    }
}

static void reverse_runs(const sorting *self, size_t row, size_t begin, size_t end)
{
    const ab_key_row keys = keys_of(self, row, self->descending);
    for (size_t place = begin; place < end; place += self->segment_keys) {
        const slot run = slot_of(self, row, place / self->segment_keys);
        ab_sort_items(&keys, run.items, run.spare, *run.length);
    }
}

static void merge_runs(const sorting *self, size_t row, size_t begin, size_t end)
{
    const ab_key_row keys = keys_of(self, row, self->descending);
    ab_sorted_runs runs;
    size_t skipped[AB_MOST_RUNS];
    list_runs(self, row, &runs);
    ab_runs_skip(&keys, &runs, begin, skipped);
    for (size_t place = begin; place < end; place += MERGED_KEYS) {
        const size_t count = AB_MIN(MERGED_KEYS, end - place);
        write_results(self, row, place, ab_runs_merge(&keys, &runs, count, self->call->scratch), count);
    }
}

static bool run_sort(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    const sorting self = describe(call);
    for (size_t row = box->begin[ROW]; row < box->end[ROW]; row++) {
        if (self.segments == 1)
            sort_whole_row(&self, row);
        else if (stage == MAKE_RUNS)
            make_run(&self, row, box->begin[PLACE], box->end[PLACE]);
        else if (stage == TRIM_RUNS)
            trim_runs(&self, row);
        else if (stage == REVERSE_RUNS)
            reverse_runs(&self, row, box->begin[PLACE], box->end[PLACE]);
        else
            merge_runs(&self, row, box->begin[PLACE], box->end[PLACE]);
    }
    return true;
}

__attribute__((constructor)) static void register_sort(void)
{
    abele_kernel_register(&(abele_kernel){.struct_size = sizeof(abele_kernel),
                                          .name = AB_SORT_KERNEL,
                                          .plan = plan_sort,
                                          .run_box = run_sort,
                                          .touch = touch_sort});
}
