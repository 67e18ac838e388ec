#include "executable/history.h"

#include "executable/footprint.h"

/* Up to so many regions, and so many events, are tried one by one before an index is asked. */
enum { MOST_UNINDEXED_REGIONS = 8, NEARBY_EVENTS = 16 };

typedef struct ab_linked_block {
    ab_block block;
    size_t previous; /* in its effect, plus 1 */
} ab_linked_block;

typedef struct ab_effect_regions {
    size_t count;
    const ab_region *items;
    const ab_region_index *index; /* instead, if they are many */
} ab_effect_regions;

/* ---- Gathering ---- */

typedef struct gatherer {
    ab_history *history;
    ab_output_rule rule;
    size_t step;
} gatherer;

static ab_effect *effect_on(const gatherer *self, uint32_t number, bool kills)
{
    ab_history *history = self->history;
    ab_variable_history *variable = &history->variables[number];
    for (size_t e = variable->last_effect; e && history->effects.items[e - 1].step == self->step;
         e = history->effects.items[e - 1].previous)
        if (history->effects.items[e - 1].kills == kills)
            return &history->effects.items[e - 1];
    AB_PUSH(&history->effects,
            (ab_effect){self->step, number, kills, .previous = variable->last_effect, .lowest = INT64_MAX});
    variable->last_effect = history->effects.count;
    return &history->effects.items[history->effects.count - 1];
}

static bool gather_block(void *context, const ab_block *block, ab_use use)
{
    const gatherer *self = context;
    ab_history *history = self->history;
    const bool kills = use == AB_USE_OUTPUT ? self->rule == AB_OUTPUTS_KILL : !ab_use_needs_values(use);
    ab_effect *effect = effect_on(self, block->variable, kills);
    ab_variable_history *variable = &history->variables[block->variable];
    variable->has_outputs |= use == AB_USE_OUTPUT;
    variable->block_count++;

    /* What a step overwrites never overlaps, so counting tells whether it is everything. */
    const int64_t count = ab_block_count(block),
                  all = (int64_t)history->executable->variables.items[block->variable].count;
    effect->discards = use == AB_USE_DISCARD;
    effect->elements += kills && !effect->discards ? count : 0;
    effect->is_whole |= effect->elements == all || (count == all && ab_block_is_contiguous(block));
    if (effect->is_whole)
        return true;

    int64_t lowest, highest;
    ab_block_bounds(block, &lowest, &highest);
    effect->lowest = AB_MIN(effect->lowest, lowest);
    effect->highest = AB_MAX(effect->highest, highest);
    AB_PUSH(&history->blocks, (ab_linked_block){ab_block_keep(block, &history->arena), effect->last_block});
    effect->last_block = history->blocks.count;
    return true;
}

/* `firsts` has each step's first effect, and then the end of the last. */
static void list_events(ab_history *self, const size_t *firsts)
{
    const ab_linear_order *order = &self->order;
    for (const ab_effect *effect = self->effects.items; effect < self->effects.items + self->effects.count;
         effect++) {
        self->variables[effect->variable].event_count += order->steps[effect->step].act_count;
        self->variables[effect->variable].is_opaque |= order->steps[effect->step].is_opaque;
    }
    for (size_t v = 0; v < self->executable->variables.count; v++) {
        self->variables[v].events = AB_ARENA_NEW(&self->arena, ab_event, self->variables[v].event_count);
        self->variables[v].event_count = 0;
    }
    for (size_t tick = 0; tick < ab_tick_of(order->moments.count, false); tick++) {
        const size_t moment = tick / 2, step = order->moments.items[moment].step;
        if (step == AB_ABSENT)
            continue;
        for (size_t e = firsts[step]; e < firsts[step + 1]; e++) {
            ab_effect *effect = &self->effects.items[e];
            ab_variable_history *variable = &self->variables[effect->variable];
            if (ab_tick_of(moment, effect->kills) == tick)
                variable->events[variable->event_count++] = (ab_event){tick, effect};
        }
    }
}

ab_history ab_history_of(const abele_executable *executable, ab_output_rule rule, const bool *may_fail)
{
    ab_history self = {executable, .variables = AB_NEW(ab_variable_history, executable->variables.count)};
    const size_t steps = executable->steps.count;
    uint64_t *places = ab_count_places(executable);
    size_t *firsts = AB_NEW(size_t, steps + 2), *weights = AB_NEW(size_t, steps);
    AB_RESERVE(&self.effects, steps + 1);

    gatherer gathering = {&self, rule, 0};
    for (size_t s = 0; s < steps; gathering.step = ++s) {
        if (places[s] > 0)
            ab_step_footprint(executable, &executable->steps.items[s], gather_block, &gathering);
        firsts[s + 1] = self.effects.count;
        weights[s] = firsts[s + 1] - firsts[s];
    }
    for (size_t h = 0; h < executable->host_reads.count; h++)
        ab_view_footprint(&executable->host_reads.items[h].view, AB_USE_READ, gather_block, &gathering);
    firsts[steps + 1] = self.effects.count;

    self.order = ab_linear_order_of(executable, places, weights, may_fail);
    list_events(&self, firsts);
    free(weights);
    free(firsts);
    free(places);
    return self;
}

void ab_history_free(ab_history *history)
{
    for (size_t i = 0; i < history->indexes.count; i++)
        ab_region_index_destroy(history->indexes.items[i]);
    free(history->indexes.items);
    free(history->blocks.items);
    free(history->effects.items);
    free(history->variables);
    ab_linear_order_free(&history->order);
    ab_arena_free(&history->arena);
}

/* ---- Indexes ---- */

/* Their owner is the effect's number. */
static void add_regions(ab_history *self, const ab_effect *effect, ab_regions *regions)
{
    const size_t owner = (size_t)(effect - self->effects.items);
    if (effect->is_whole) {
        const ab_variable *variable = &self->executable->variables.items[effect->variable];
        const ab_view all =
            ab_view_of_range(&self->arena, variable->type, effect->variable, 0, variable->count);
        ab_regions_add(regions, &self->arena, all.blocks, owner);
        return;
    }
    for (size_t b = effect->last_block; b; b = self->blocks.items[b - 1].previous)
        ab_regions_add(regions, &self->arena, &self->blocks.items[b - 1].block, owner);
}

static ab_region_index *add_index(ab_history *self, const ab_regions *regions)
{
    ab_region_index *index = ab_region_index_create(regions->items, regions->count);
    AB_PUSH(&self->indexes, index);
    return index;
}

static const ab_effect_regions *regions_of(ab_history *self, ab_effect *effect)
{
    if (effect->regions)
        return effect->regions;
    ab_regions regions = {0};
    add_regions(self, effect, &regions);
    ab_effect_regions *kept = AB_ARENA_NEW(&self->arena, ab_effect_regions, 1);
    if (regions.count > MOST_UNINDEXED_REGIONS)
        kept->index = add_index(self, &regions);
    else
        *kept = (ab_effect_regions){regions.count, AB_ARENA_COPY(&self->arena, regions.items, regions.count),
                                    NULL};
    free(regions.items);
    return effect->regions = kept;
}

static const ab_region_index *index_of(ab_history *self, ab_variable_history *variable)
{
    if (variable->index)
        return variable->index;
    ab_regions regions = {0};
    for (size_t e = variable->last_effect; e; e = self->effects.items[e - 1].previous)
        add_regions(self, &self->effects.items[e - 1], &regions);
    variable->index = add_index(self, &regions);
    free(regions.items);
    return variable->index;
}

/* ---- Searching ---- */

static bool take_first(void *found, const ab_region *region)
{
    *(const ab_block **)found = &region->block;
    return false;
}

static bool meets(ab_history *self, const ab_block *block, ab_encounter *at)
{
    ab_effect *effect = at->event.effect;
    if (effect->is_whole)
        return true;
    int64_t lowest, highest;
    ab_block_bounds(block, &lowest, &highest);
    if (lowest > effect->highest || highest < effect->lowest)
        return false;

    const ab_effect_regions *regions = regions_of(self, effect);
    if (regions->index)
        ab_region_index_search(regions->index, block, 0, take_first, &at->region);
    for (size_t r = 0; r < regions->count && !at->region; r++)
        if (ab_block_overlaps(block, &regions->items[r].block, NULL))
            at->region = &regions->items[r].block;
    return at->region != NULL;
}

typedef struct distant_search {
    const ab_history *history;
    size_t begin;
    ab_encounter earliest;
    int64_t budget;
} distant_search;

static bool keep_earliest(void *context, const ab_region *region)
{
    distant_search *self = context;
    ab_effect *effect = &self->history->effects.items[region->owner];
    const ab_step_places *places = &self->history->order.steps[effect->step];
    size_t low = 0;
    for (size_t high = places->act_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (ab_tick_of(places->acts[middle], effect->kills) < self->begin)
            low = middle + 1;
        else
            high = middle;
    }
    const size_t tick = low < places->act_count ? ab_tick_of(places->acts[low], effect->kills) : SIZE_MAX;
    if (tick < self->earliest.event.tick)
        self->earliest = (ab_encounter){{tick, effect}, effect->is_whole ? NULL : &region->block};
    return --self->budget >= 0;
}

static size_t first_event_from(const ab_variable_history *variable, size_t tick)
{
    size_t low = 0;
    for (size_t high = variable->event_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (variable->events[middle].tick < tick)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

ab_encounter ab_history_next(ab_history *history, const ab_block *block, size_t begin, size_t end,
                             int64_t *budget)
{
    ab_variable_history *variable = &history->variables[block->variable];
    const ab_encounter none = {{end, NULL}, NULL};
    const size_t first = first_event_from(variable, begin);
    for (size_t e = first; e < variable->event_count && variable->events[e].tick < end; e++) {
        if (e == first + NEARBY_EVENTS) {
            distant_search search = {history, variable->events[e].tick, none, *budget};
            ab_region_index_search(index_of(history, variable), block, 0, keep_earliest, &search);
            *budget = search.budget;
            return search.earliest;
        }
        ab_encounter at = {variable->events[e], NULL};
        if (meets(history, block, &at))
            return at;
    }
    return none;
}
