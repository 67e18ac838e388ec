/* Variables with live ranges in, slots of memory out. No value is needed from outside its variable's range,
 * and the ranges in one slot have no moment in common, so the program is the same.
 *
 * Large variables are few and decide the total. They are taken largest first, and each goes to the first slot
 * that is free whenever it lives, so the late, small layers of a network use the early ones' memory.
 *
 * For the rest, this is linear-scan allocation with lifetime holes. They are taken in the order in which
 * their lives begin. A slot is offered again once the first interval of its latest guest is over, and
 * remembers the later intervals of all its guests. The slot that was given up last is offered first, as it is
 * the likeliest to be in cache. */
#include "optimise/share.h"

#include "executable/live_ranges.h"

#include <search.h>

enum {
    /* So many free slots of a pool are tried, in case their later intervals are in the way. */
    MOST_TRIES = 8,
    /* Variables below this size that lie on one tile share only with that tile's. Otherwise the work of each
     * tile, and so of each thread, would come to wait for the others'. */
    TILE_LOCAL_BYTES = 1 << 16,
    LARGE_BYTES = 1 << 18,
    MOST_LARGE_SLOTS = 256 /* a variable may try each; one that needs another is left to the scan */
};

typedef struct slot {
    uint32_t home; /* its largest guest */
    size_t below;  /* the next free slot of its pool, or AB_ABSENT */
    void *later;   /* a tsearch tree of ab_interval */
} slot;

/* Slots that suit the same variables. Keeping sizes apart stops a small variable from holding a large slot.
 */
typedef struct pool_key {
    uint32_t element_bytes, size_class, tile;
} pool_key;

typedef struct sharer {
    ab_variable *variables;
    const ab_live_range *ranges;
    AB_ARRAY(slot) slots;
    size_t *slot_of; /* by variable */
    ab_table pools;  /* from a key to its top free slot */
} sharer;

static pool_key pool_of(const ab_variable *variable)
{
    const size_t size = abele_type_size(variable->type), bytes = variable->count * size;
    const bool is_local = bytes < TILE_LOCAL_BYTES && variable->placement_count == 1;
    return (pool_key){(uint32_t)size, (uint32_t)(64 - __builtin_clzll(bytes)),
                      is_local ? variable->placements->tile : UINT32_MAX};
}

/* Intervals that overlap are equal. */
static int compare_intervals(const void *a, const void *b)
{
    const ab_interval *x = a, *y = b;
    return (x->first > y->last) - (x->last < y->first);
}

static bool has_room_for(const slot *candidate, const ab_live_range *range)
{
    for (size_t i = 0; i < range->intervals.count; i++)
        if (tfind(&range->intervals.items[i], &candidate->later, compare_intervals))
            return false;
    return true;
}

/* Returns AB_ABSENT if the pool has none that suits. */
static size_t take_free_slot(sharer *self, pool_key pool, const ab_live_range *range)
{
    size_t *link = ab_table_slot(&self->pools, &pool, sizeof pool);
    for (int tries = 0; tries < MOST_TRIES && *link != AB_ABSENT; tries++) {
        const size_t number = *link;
        slot *candidate = &self->slots.items[number];
        if (has_room_for(candidate, range)) {
            *link = candidate->below;
            return number;
        }
        link = &candidate->below;
    }
    return AB_ABSENT;
}

/* `number` is AB_ABSENT for a new slot. It remembers the variable's intervals from `first` on. */
static void occupy(sharer *self, uint32_t variable, size_t number, size_t first)
{
    if (number == AB_ABSENT) {
        number = self->slots.count;
        AB_PUSH(&self->slots, (slot){.home = variable});
    }
    const ab_live_range *range = &self->ranges[variable];
    slot *taken = &self->slots.items[number];
    self->slot_of[variable] = number;
    if (self->variables[variable].count > self->variables[taken->home].count)
        taken->home = variable;
    for (size_t i = first; i < range->intervals.count; i++)
        if (!tsearch(&range->intervals.items[i], &taken->later, compare_intervals))
            abort(); /* as for any bookkeeping that runs out of memory */
}

typedef struct sized {
    size_t bytes;
    uint32_t variable;
} sized;

static int compare_larger_first(const void *a, const void *b)
{
    const sized *x = a, *y = b;
    return x->bytes != y->bytes ? AB_COMPARE(y->bytes, x->bytes) : AB_COMPARE(x->variable, y->variable);
}

static size_t first_slot_with_room(const sharer *self, uint32_t variable)
{
    for (size_t s = 0; s < self->slots.count; s++)
        if (abele_type_size(self->variables[self->slots.items[s].home].type) ==
                abele_type_size(self->variables[variable].type) &&
            has_room_for(&self->slots.items[s], &self->ranges[variable]))
            return s;
    return AB_ABSENT;
}

static void place_large(sharer *self, size_t count)
{
    AB_ARRAY(sized) large = {0};
    for (uint32_t v = 0; v < count; v++) {
        const size_t bytes = self->variables[v].count * abele_type_size(self->variables[v].type);
        self->slot_of[v] = AB_ABSENT;
        if (self->ranges[v].intervals.count && bytes >= LARGE_BYTES)
            AB_PUSH(&large, (sized){bytes, v});
    }
    AB_SORT(large.items, large.count, compare_larger_first);
    for (size_t i = 0; i < large.count; i++) {
        const size_t number = first_slot_with_room(self, large.items[i].variable);
        if (number != AB_ABSENT || self->slots.count < MOST_LARGE_SLOTS)
            occupy(self, large.items[i].variable, number, 0);
    }
    free(large.items);
}

static void move_in(sharer *self, uint32_t variable)
{
    static const int nearby_classes[] = {0, 1, -1};
    const ab_live_range *range = &self->ranges[variable];
    size_t number = AB_ABSENT;
    for (size_t c = 0; c < AB_COUNT_OF(nearby_classes) && number == AB_ABSENT; c++) {
        pool_key pool = pool_of(&self->variables[variable]);
        pool.size_class += (uint32_t)nearby_classes[c];
        number = take_free_slot(self, pool, range);
    }
    occupy(self, variable, number, 1);
}

static void move_out(sharer *self, uint32_t variable)
{
    slot *left = &self->slots.items[self->slot_of[variable]];
    const pool_key pool = pool_of(&self->variables[left->home]);
    size_t *top = ab_table_slot(&self->pools, &pool, sizeof pool);
    left->below = *top;
    *top = self->slot_of[variable];
}

/* The beginning or the end of a variable's first interval. */
typedef struct change {
    size_t moment;
    uint32_t variable;
    bool is_end;
} change;

static int compare_changes(const void *a, const void *b)
{
    const change *x = a, *y = b;
    if (x->moment != y->moment)
        return AB_COMPARE(x->moment, y->moment);
    return x->is_end != y->is_end ? AB_COMPARE(x->is_end, y->is_end) : AB_COMPARE(x->variable, y->variable);
}

static void leave_interval(void *interval)
{
    (void)interval;
}

void ab_share_memory(abele_executable *executable)
{
    /* Failures do not matter, as all that one could show is live between runs and has memory of its own. */
    ab_liveness *liveness = ab_liveness_find(executable, AB_OUTPUTS_KEEP, NULL);
    ab_live_range *ranges = ab_live_ranges_find(liveness);
    ab_liveness_destroy(liveness);

    const size_t count = executable->variables.count;
    sharer self = {executable->variables.items, ranges, .slot_of = AB_NEW(size_t, count)};
    place_large(&self, count);
    AB_ARRAY(change) changes = {0};
    for (uint32_t v = 0; v < count; v++) {
        const ab_interval *first = ranges[v].intervals.items;
        self.variables[v].residence = ranges[v].is_endless ? AB_RESIDENT : first ? AB_TRANSIENT : AB_UNSTORED;
        if (first && self.slot_of[v] == AB_ABSENT) {
            AB_PUSH(&changes, (change){first->first, v, false});
            AB_PUSH(&changes, (change){first->last, v, true});
        }
    }
    AB_SORT(changes.items, changes.count, compare_changes);
    for (size_t c = 0; c < changes.count; c++)
        (changes.items[c].is_end ? move_out : move_in)(&self, changes.items[c].variable);
    for (uint32_t v = 0; v < count; v++)
        if (self.slot_of[v] != AB_ABSENT)
            self.variables[v].home = self.slots.items[self.slot_of[v]].home;

    for (size_t s = 0; s < self.slots.count; s++)
        tdestroy(self.slots.items[s].later, leave_interval);
    free(self.slots.items);
    free(self.slot_of);
    free(changes.items);
    ab_table_free(&self.pools);
    ab_live_ranges_free(ranges, count);
}
