/* A view as intervals, for callers that ask for them. Unlike blocks, these can cost memory per element. */
#include "base/error.h"
#include "tensor/pieces.h"
#include "tensor/tensor.h"

#include <abele/binding.h>

typedef AB_ARRAY(abele_run) run_list;

static bool add_run(void *runs, const ab_block *run)
{
    const size_t place = (size_t)run->place;
    AB_PUSH((run_list *)runs,
            (abele_run){place, place + (size_t)ab_block_count(run), run->variable, (size_t)run->offset});
    return true;
}

static bool add_runs(void *runs, const ab_block *block)
{
    return ab_block_each_run(block, add_run, runs);
}

static int compare_begins(const void *a, const void *b)
{
    return AB_COMPARE(((const abele_run *)a)->begin, ((const abele_run *)b)->begin);
}

static size_t end_offset(const abele_run *run)
{
    return run->offset + (run->end - run->begin);
}

/* Appends the longest runs of places [begin, end). */
static void list_runs(const abele_tensor *tensor, size_t begin, size_t end, run_list *runs)
{
    if (begin == end)
        return;
    const size_t first = runs->count;
    const ab_nest places = ab_nest_of_range((int64_t)begin, (int64_t)begin, (int64_t)(end - begin));
    ab_tensor_resolve(tensor, &places, add_runs, runs);
    AB_SORT(runs->items + first, runs->count - first, compare_begins);

    size_t kept = first;
    for (size_t r = first + 1; r < runs->count; r++) {
        abele_run *last = &runs->items[kept];
        if (runs->items[r].variable == last->variable && runs->items[r].offset == end_offset(last))
            last->end = runs->items[r].end;
        else
            runs->items[++kept] = runs->items[r];
    }
    runs->count = kept + 1;
}

static bool count_runs(void *count, const ab_block *block)
{
    return (*(size_t *)count += (size_t)ab_block_run_count(block)) <= AB_MOST_INTERVALS;
}

/* Fails unless the spans are the tensor's, and their runs can be listed at `bytes` for each. */
static bool runs_fit(const char *verb, const abele_tensor *tensor, size_t count, const abele_span *spans,
                     size_t bytes)
{
    if (!ab_spans_fit(verb, tensor, count, spans))
        return false;
    size_t runs = 0;
    for (size_t s = 0; s < count && runs <= AB_MOST_INTERVALS; s++) {
        const size_t length = spans[s].end - spans[s].begin;
        const ab_nest places = ab_nest_of_range((int64_t)spans[s].begin, 0, (int64_t)length);
        if (length && tensor->count > AB_UNCOUNTED_PIECES)
            ab_tensor_resolve(tensor, &places, count_runs, &runs);
    }
    return runs <= AB_UNCOUNTED_PIECES ||
           ab_intervals_fit(ab_phrase_of("%s: %s", verb, ab_tensor_phrase(tensor).text).text, runs, bytes);
}

ptrdiff_t abele_tensor_runs(const abele_tensor *tensor, abele_run **runs)
{
    if (!ab_given(tensor) || !ab_given(runs) ||
        !runs_fit("list runs", tensor, 1, &(abele_span){.end = tensor->count}, 2 * sizeof(abele_run)))
        return -1;
    run_list list = {0};
    list_runs(tensor, 0, tensor->count, &list);
    *runs = list.items;
    return (ptrdiff_t)list.count;
}

/* ---- Sorting spans ---- */

typedef struct piece {
    abele_run run;
    size_t copy;        /* how many earlier pieces have the same elements */
    size_t alias;       /* where the first of them begins */
    size_t group_start; /* the offset that its group begins at */
} piece;

typedef AB_ARRAY(piece) piece_list;

static int compare_elements(const void *a, const void *b)
{
    const abele_run *x = a, *y = b;
    if (x->variable != y->variable)
        return AB_COMPARE(x->variable, y->variable);
    return x->offset != y->offset ? AB_COMPARE(x->offset, y->offset) : AB_COMPARE(x->begin, y->begin);
}

static int compare_groups(const void *a, const void *b)
{
    const piece *x = a, *y = b;
    if (x->run.variable == y->run.variable && x->group_start != y->group_start)
        return AB_COMPARE(x->group_start, y->group_start);
    if (x->run.variable == y->run.variable && x->copy != y->copy)
        return AB_COMPARE(x->copy, y->copy);
    return compare_elements(&x->run, &y->run);
}

/* Sweeps through memory, cutting the runs so that any two pieces have the same elements or none in common.
 * Runs that slide over each other make quadratically many, so it can fail. */
static bool cut_at_aliases(run_list *runs, bool drop_aliases, piece_list *pieces)
{
    AB_SORT(runs->items, runs->count, compare_elements);
    bool fits = true;
    size_t repeats = 0;
    run_list open = {0}; /* runs that have been cut to begin at the same element */
    for (size_t next = 0; fits && (next < runs->count || open.count);) {
        const abele_run at = open.count ? open.items[0] : runs->items[next];
        while (next < runs->count && runs->items[next].variable == at.variable &&
               runs->items[next].offset == at.offset)
            AB_PUSH(&open, runs->items[next++]);

        size_t cut = next < runs->count && runs->items[next].variable == at.variable
                         ? runs->items[next].offset
                         : SIZE_MAX;
        for (size_t r = 0; r < open.count; r++)
            cut = AB_MIN(cut, end_offset(&open.items[r]));

        size_t kept = 0;
        for (size_t r = 0; r < open.count; r++) {
            abele_run run = open.items[r];
            const size_t middle = run.begin + (cut - at.offset);
            fits = fits && (r == 0 || drop_aliases || ab_list_may_grow(repeats++));
            if (r == 0 || !drop_aliases)
                AB_PUSH(pieces, (piece){{run.begin, middle, run.variable, run.offset}, r, at.begin, 0});
            if (middle < run.end)
                open.items[kept++] = (abele_run){middle, run.end, run.variable, cut};
        }
        open.count = kept;
    }
    free(open.items);
    return fits;
}

static bool continues(const piece *before, const piece *after)
{
    return before->run.variable == after->run.variable && before->copy == after->copy &&
           end_offset(&before->run) == after->run.offset;
}

ptrdiff_t abele_tensor_sort_spans(const abele_tensor *tensor, size_t count, const abele_span *spans,
                                  bool drop_aliases, abele_span **sorted, size_t **aliases)
{
    if (!ab_given(tensor) || !ab_given(sorted) ||
        !runs_fit("sort spans", tensor, count, spans, 2 * sizeof(piece)))
        return -1;
    run_list runs = {0};
    for (size_t s = 0; s < count; s++)
        list_runs(tensor, spans[s].begin, spans[s].end, &runs);
    piece_list list = {0};
    const bool fits = cut_at_aliases(&runs, drop_aliases, &list);
    piece *pieces = list.items;
    free(runs.items);
    if (!fits) {
        free(pieces);
        return -1;
    }

    /* With no starts yet, this order brings each group together; with them, it puts the groups in order. */
    AB_SORT(pieces, list.count, compare_groups);
    for (size_t p = 0; p < list.count; p++)
        pieces[p].group_start =
            p && continues(&pieces[p - 1], &pieces[p]) ? pieces[p - 1].group_start : pieces[p].run.offset;
    AB_SORT(pieces, list.count, compare_groups);

    *sorted = AB_NEW(abele_span, list.count);
    if (aliases)
        *aliases = AB_NEW(size_t, list.count);
    for (size_t p = 0, group = 0; p < list.count; p++) {
        group += p && !continues(&pieces[p - 1], &pieces[p]);
        (*sorted)[p] = (abele_span){pieces[p].run.begin, pieces[p].run.end, group};
        if (aliases)
            (*aliases)[p] = pieces[p].alias;
    }
    free(pieces);
    return (ptrdiff_t)list.count;
}

bool ab_spans_fit(const char *verb, const abele_tensor *tensor, size_t count, const abele_span *spans)
{
    if (count && !ab_given(spans))
        return false;
    size_t covered = 0;
    for (size_t s = 0; s < count; s++) {
        if (spans[s].begin > spans[s].end || spans[s].end > tensor->count)
            return ab_fail(ABELE_ERROR_INDEX, "%s: [%zu, %zu) is not within the %zu elements of %s", verb,
                           spans[s].begin, spans[s].end, tensor->count, ab_tensor_phrase(tensor).text);
        covered = AB_MIN(covered + (spans[s].end - spans[s].begin), tensor->count);
    }
    return covered <= AB_MOST_BLOCKS || ab_tensor_pieces_fit(verb, tensor);
}
