/* A reduction on tiles. Each tile reduces the terms that it holds, and sends its partial results to the tiles
 * of the output. If one of those would get very many, some of the senders combine them on the way. */
#include "ipu/operator_kinds.h"
#include "ops/reduce/reduce_kernel.h"

#include <math.h>
#include <string.h>

/* Fewer words than this arrive and are added in less time than another exchange and launch take. */
enum { FEW_WORDS = 512 };

/* A tile that combines on the way takes at least so many of the output's elements. */
enum { LEAST_SLICE = 8 };

/* Partial results that one tile has for another. */
typedef struct partial {
    uint32_t holder, source;
    double count; /* of elements, until reduce_on_tiles makes it bytes */
} partial;

/* Places of the output for which a tile has terms. */
typedef struct stretch {
    uint32_t source;
    int64_t begin, end;
} stretch;

typedef struct reduction {
    ab_operators *operators;
    const ab_holdings *output;
    int64_t columns, table; /* in places of the input */
    double input_size, partial_size;
    uint32_t source; /* of the block in hand */
    AB_ARRAY(stretch) stretches;
    AB_ARRAY(partial) partials;
} reduction;

/* ---- What each tile has for each ---- */

static bool note_stretch(void *context, const ab_block *run)
{
    reduction *self = context;
    AB_PUSH(&self->stretches, (stretch){self->source, run->offset, run->offset + ab_block_count(run)});
    return ab_plan_claim(self->operators->planner, 2 * (sizeof(stretch) + sizeof(partial)));
}

/* The working channel has places within a table, and the tag has the table's first place in the output. Loops
 * that stay at one place of the output are reduced on the tile. */
static bool take_columns(void *context, ab_nest *piece)
{
    const reduction *self = context;
    ab_nest_remainder(piece, AB_WORKING, AB_WORKING, self->columns);
    const int64_t first = piece->base[AB_TAG] + piece->base[AB_WORKING];
    ab_nest places = {.base = {first, first}};
    for (const ab_loop *loop = piece->loops; loop < piece->loops + piece->rank; loop++) {
        const int64_t step = loop->step[AB_TAG] + loop->step[AB_WORKING];
        if (step != 0)
            places.loops[places.rank++] = (ab_loop){loop->extent, {step, step}};
    }
    ab_axis axes[AB_MAX_AXES];
    const ab_block results = ab_nest_to_block(&places, AB_POSITION, 0, axes);
    return ab_block_each_run(&results, note_stretch, context);
}

static bool take_tables(void *context, ab_nest *piece)
{
    const reduction *self = context;
    ab_nest_remainder(piece, AB_WORKING, AB_POSITION, self->table);
    const int64_t rows = self->table / self->columns;
    piece->base[AB_TAG] = (piece->base[AB_POSITION] - piece->base[AB_WORKING]) / rows;
    for (ab_loop *loop = piece->loops; loop < piece->loops + piece->rank; loop++)
        loop->step[AB_TAG] = (loop->step[AB_POSITION] - loop->step[AB_WORKING]) / rows;
    return ab_nest_split(piece, AB_WORKING, self->columns, take_columns, context);
}

static int compare_partials(const void *a, const void *b)
{
    const partial *x = a, *y = b;
    return x->holder != y->holder ? AB_COMPARE(x->holder, y->holder) : AB_COMPARE(x->source, y->source);
}

static int compare_stretches(const void *a, const void *b)
{
    const stretch *x = a, *y = b;
    return x->source != y->source ? AB_COMPARE(x->source, y->source) : AB_COMPARE(x->begin, y->begin);
}

/* Makes one entry for each pair of tiles, sorted by holder. */
static void find_partials(reduction *self, const ab_view *input)
{
    for (size_t b = 0; b < input->block_count && !self->operators->planner->is_too_large; b++) {
        const ab_nest places = ab_nest_of_places(&input->blocks[b]);
        self->source = ab_tile_of(self->output->plan, input->blocks[b].variable);
        ab_nest_split(&places, AB_POSITION, self->table, take_tables, self);
    }
    AB_SORT(self->stretches.items, self->stretches.count, compare_stretches);
    ab_tile_tally *holders = &self->operators->scratch[1];
    for (const stretch *at = self->stretches.items, *last = at + self->stretches.count; at != last;) {
        stretch joined = *at;
        for (; at != last && at->source == joined.source && at->begin <= joined.end; at++)
            joined.end = AB_MAX(joined.end, at->end);
        const size_t begin = (size_t)joined.begin, end = (size_t)joined.end;
        ab_holdings_count(self->output, &(abele_region){0, 1, &self->output->view->count, &begin, &end}, 1,
                          holders);
        if (at != last && at->source == joined.source)
            continue;
        for (const uint32_t *tile = holders->tiles.items; tile != holders->tiles.items + holders->tiles.count;
             tile++)
            AB_PUSH(&self->partials, (partial){*tile, joined.source, holders->values[*tile]});
        ab_tile_tally_clear(holders);
    }
    AB_SORT(self->partials.items, self->partials.count, compare_partials);
    free(self->stretches.items);
}

/* ---- Work and traffic ---- */

/* A tile with one term for each of its results sends them as they are. Turns counts into bytes. */
static void reduce_on_tiles(reduction *self, const ab_view *input)
{
    ab_operators *operators = self->operators;
    ab_tile_tally *saved = &operators->scratch[1];
    partial *begin = self->partials.items, *end = begin + self->partials.count;
    for (const ab_block *block = input->blocks; block < input->blocks + input->block_count; block++)
        ab_tile_tally_add(saved, ab_tile_of(self->output->plan, block->variable),
                          (double)ab_block_count(block));
    double *terms = AB_NEW(double, saved->tiles.count);
    for (size_t t = 0; t < saved->tiles.count; t++)
        terms[t] = saved->values[saved->tiles.items[t]];
    for (const partial *at = begin; at < end; at++)
        saved->values[at->source] -= at->count;
    for (size_t t = 0; t < saved->tiles.count; t++)
        if (saved->values[saved->tiles.items[t]] > 0)
            ab_tile_tally_add(&operators->cycles[AB_TURN_WORK], saved->tiles.items[t],
                              ab_sum_cycles(&operators->chip, terms[t] * self->input_size));
    for (partial *at = begin; at < end; at++) {
        const bool is_reduced = saved->values[at->source] > 0;
        at->count *= is_reduced ? self->partial_size : self->input_size;
        if (is_reduced && at->source != at->holder)
            ab_tile_tally_add(&operators->partial_bytes, at->source, at->count);
    }
    ab_tile_tally_clear(saved);
    free(terms);
}

static void combine(reduction *self, ab_operator_turn turn, uint32_t from, uint32_t to, double bytes)
{
    ab_operators *operators = self->operators;
    ab_flows_send(&operators->arrivals[turn], from, to, bytes);
    ab_tile_tally_add(&operators->cycles[turn], to, ab_sum_cycles(&operators->chip, bytes));
}

/* The helpers take a slice of the holder's elements from a group of the senders, and there are so many groups
 * that the two exchanges are about equally long. */
static void bring_to_holder(reduction *self, const partial *partials, size_t count, double elements)
{
    double bytes = 0;
    for (size_t p = 0; p < count; p++)
        bytes += partials[p].count;
    const uint32_t holder = partials->holder;
    if (count == 1 && partials->source == holder && self->operators->cycles[AB_TURN_WORK].values[holder] > 0)
        return;
    const double own_bytes = elements * self->partial_size;
    if (bytes < FEW_WORDS * AB_WORD_BYTES + 2 * own_bytes) {
        for (size_t p = 0; p < count; p++)
            combine(self, AB_TURN_COMBINE, partials[p].source, holder, partials[p].count);
        return;
    }
    const double slices = AB_MIN(ceil(elements / (double)LEAST_SLICE), (double)count);
    const double groups = AB_MAX(round(sqrt(bytes / slices / own_bytes)), 1);
    const size_t helpers = (size_t)AB_MIN(slices * groups, (double)count), spacing = count / helpers;
    for (size_t p = 0; p < count; p++) {
        const uint32_t helper = partials[p % helpers * spacing + holder % spacing].source;
        combine(self, AB_TURN_COMBINE, partials[p].source, helper, partials[p].count);
        if (p < helpers)
            combine(self, AB_TURN_FINISH, helper, holder, own_bytes / slices);
    }
}

bool ab_plan_reduction(ab_operators *operators, const ab_operator *kernel)
{
    if (!kernel->call || strcmp(kernel->step->name, AB_REDUCE_KERNEL) != 0)
        return false;
    const ab_ipu_plan *plan = operators->planner->plan;
    const ab_reduce_parameters *how = kernel->step->parameters;
    const ab_view *output = &kernel->views[0], *input = &kernel->views[1];
    const bool keeps_type = how->operation == ABELE_OP_MIN || how->operation == ABELE_OP_MAX;
    ab_holdings holdings = ab_holdings_create(plan, output);
    reduction self = {.operators = operators,
                      .output = &holdings,
                      .columns = (int64_t)how->columns,
                      .table = (int64_t)(input->count / output->count * how->columns),
                      .input_size = (double)abele_type_size(input->type),
                      .partial_size = (double)abele_type_size(keeps_type ? input->type : how->type)};
    ab_tile_tally *held = operators->scratch;
    ab_view_count_by_tile(plan, output, 1, held);
    find_partials(&self, input);
    if (!operators->planner->is_too_large)
        reduce_on_tiles(&self, input);
    const partial *partials = self.partials.items;
    for (size_t first = 0, end = 0; first < self.partials.count && !operators->planner->is_too_large;
         first = end) {
        while (end < self.partials.count && partials[end].holder == partials[first].holder)
            end++;
        bring_to_holder(&self, partials + first, end - first, held->values[partials[first].holder]);
    }
    ab_operators_limit_arrivals(operators, AB_TURN_COMBINE);
    ab_tile_tally_clear(held);
    free(self.partials.items);
    ab_holdings_free(&holdings);
    return true;
}
