#include "host/conflicts.h"

#include "executable/hazards.h"

/* Where everything depends on everything there is no locality to find, and the search would be quadratic. */
enum { MOST_OVERLAPS_PER_BLOCK = 48, FREE_OVERLAPS = 4096 };

typedef struct edge {
    uint32_t earlier, later;
} edge;

typedef struct finder {
    const ab_host *host;
    ab_hazards writes;
    ab_table touched; /* how many elements of each variable */
    double footprint;
    uint32_t item;
    uint32_t *last_met; /* for each item, the last one that found it, plus 1 */
    size_t budget;
    AB_ARRAY(edge) edges;
} finder;

typedef struct access_walk {
    const abele_executable *executable;
    ab_use_visitor *visit;
    void *context;
} access_walk;

static bool visit_at_home(void *context, const ab_block *block, ab_use use)
{
    const access_walk *self = context;
    ab_block stored = *block;
    stored.variable = ab_variable_home(self->executable, block->variable);
    return self->visit(self->context, &stored, use);
}

bool ab_item_footprint(const ab_host *host, const ab_item *item, ab_use_visitor *visit, void *context)
{
    access_walk walk = {host->executable, visit, context};
    if (item->kind == AB_ITEM_MOVE)
        return ab_move_footprint(item->move, visit_at_home, &walk);
    for (size_t a = 0; item->kind == AB_ITEM_JOB && a < item->job->access_count; a++) {
        const ab_job_access *access = &item->job->accesses[a];
        if (!visit_at_home(&walk, &access->block, access->is_write ? AB_USE_UPDATE : AB_USE_READ))
            return false;
    }
    for (size_t v = 0; v < item->vertex_count; v++)
        if (!ab_vertex_footprint(host->executable, item->vertices[v]->vertex, visit_at_home, &walk))
            return false;
    return true;
}

static bool note_access(void *context, const ab_block *block, ab_use use)
{
    finder *self = context;
    const ab_variable *variable = &self->host->executable->variables.items[block->variable];
    size_t *touched = ab_table_slot(&self->touched, &block->variable, sizeof block->variable);
    const size_t before = *touched == AB_ABSENT ? 0 : *touched;
    *touched = AB_MIN(before + (size_t)ab_block_count(block), variable->count);
    self->footprint += (double)((*touched - before) * abele_type_size(variable->type));
    self->budget += MOST_OVERLAPS_PER_BLOCK;
    if (ab_use_may_write(use))
        ab_hazards_record(&self->writes, block, AB_USE_UPDATE, self->item);
    return true;
}

static bool note_writer(void *context, ab_hazard_kind kind, const ab_region *region)
{
    (void)kind;
    finder *self = context;
    const uint32_t other = (uint32_t)region->owner;
    if (other != self->item && self->last_met[other] != self->item + 1) {
        self->last_met[other] = self->item + 1;
        AB_PUSH(&self->edges, (edge){AB_MIN(other, self->item), AB_MAX(other, self->item)});
    }
    return --self->budget > 0;
}

/* Two writers would find each other, so a write looks only at later items. */
static bool find_writers(void *context, const ab_block *block, ab_use use)
{
    finder *self = context;
    return ab_hazards_search(&self->writes, block, AB_USE_READ, ab_use_may_write(use) ? self->item + 1 : 0,
                             note_writer, self);
}

static void link_neighbours(ab_conflicts *conflicts, const edge *edges, size_t edge_count)
{
    const uint32_t count = conflicts->count;
    uint32_t *ends = AB_NEW(uint32_t, count + 1), *neighbours = AB_NEW(uint32_t, 2 * edge_count);
    for (size_t e = 0; e < edge_count; e++) {
        ends[edges[e].earlier + 1]++;
        ends[edges[e].later + 1]++;
    }
    for (uint32_t i = 0; i < count; i++)
        ends[i + 1] += ends[i];
    for (size_t e = 0; e < edge_count; e++) {
        neighbours[ends[edges[e].earlier]++] = edges[e].later;
        neighbours[ends[edges[e].later]++] = edges[e].earlier;
    }

    /* Each end of an edge may have found the other. */
    uint32_t *last_met = AB_NEW(uint32_t, count), kept = 0;
    conflicts->first = AB_NEW(uint32_t, count + 1);
    for (uint32_t i = 0, at = 0; i < count; i++) {
        for (; at < ends[i]; at++)
            if (last_met[neighbours[at]] != i + 1) {
                last_met[neighbours[at]] = i + 1;
                neighbours[kept++] = neighbours[at];
            }
        conflicts->first[i + 1] = kept;
    }
    conflicts->neighbours = neighbours;
    free(last_met);
    free(ends);
}

static int compare_by_level(const void *a, const void *b, void *context)
{
    const ab_conflicts *conflicts = context;
    const uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    if (conflicts->levels[x] != conflicts->levels[y])
        return AB_COMPARE(conflicts->levels[x], conflicts->levels[y]);
    const ab_item *first = &conflicts->items[x], *second = &conflicts->items[y];
    /* Vertices are already in the order of their tiles, which matters more to them than batching does. */
    const uintptr_t first_key = first->kind != AB_ITEM_MOVE ? 0 : (uintptr_t)first->copy.shape;
    const uintptr_t second_key = second->kind != AB_ITEM_MOVE ? 0 : (uintptr_t)second->copy.shape;
    return first_key != second_key ? AB_COMPARE(first_key, second_key) : AB_COMPARE(x, y);
}

static void order_by_level(ab_conflicts *conflicts)
{
    uint32_t *levels = conflicts->levels = AB_NEW(uint32_t, conflicts->count);
    conflicts->order = AB_NEW(uint32_t, conflicts->count);
    for (uint32_t i = 0; i < conflicts->count; i++) {
        conflicts->order[i] = i;
        for (uint32_t n = conflicts->first[i]; n < conflicts->first[i + 1]; n++)
            if (conflicts->neighbours[n] < i)
                levels[i] = AB_MAX(levels[i], levels[conflicts->neighbours[n]] + 1);
    }
    qsort_r(conflicts->order, conflicts->count, sizeof *conflicts->order, compare_by_level, conflicts);
}

static int compare_homes(const void *a, const void *b, void *context)
{
    const uint64_t *homes = context;
    const uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return homes[x] != homes[y] ? AB_COMPARE(homes[x], homes[y]) : AB_COMPARE(x, y);
}

/* The item after a move that conflicts with it, going round to the start if there is none; or else the move.
 */
static uint32_t next_in_conflict(const ab_conflicts *conflicts, uint32_t item)
{
    uint32_t next = item, nearest = UINT32_MAX;
    for (uint32_t n = conflicts->first[item]; n < conflicts->first[item + 1]; n++) {
        const uint32_t other = conflicts->neighbours[n],
                       ahead = other > item ? other - item : other + conflicts->count - item;
        if (ahead < nearest) {
            next = other;
            nearest = ahead;
        }
    }
    return next;
}

static void find_homes(ab_conflicts *conflicts)
{
    const uint32_t count = conflicts->count;
    const ab_item *items = conflicts->items;
    uint64_t *keys = AB_NEW(uint64_t, count); /* a tile, and a rank within it */
    for (uint32_t i = 0; i < count; i++) {
        keys[i] = items[i].vertex_count ? (uint64_t)items[i].vertices[0]->vertex->tile << 32
                                        : UINT64_MAX - count + i;
        if (i && items[i].vertex_count && keys[i - 1] >> 32 == keys[i] >> 32 &&
            items[i - 1].vertices + items[i - 1].vertex_count == items[i].vertices)
            keys[i] = keys[i - 1] + 1;
    }
    conflicts->by_home = AB_NEW(uint32_t, count);
    for (uint32_t turn = 2 * count; turn > 0; turn--) {
        const uint32_t i = turn > count ? turn - count - 1 : turn - 1;
        if (!items[i].vertex_count)
            keys[i] = keys[next_in_conflict(conflicts, i)];
        conflicts->by_home[i] = i;
    }
    qsort_r(conflicts->by_home, count, sizeof *conflicts->by_home, compare_homes, keys);

    conflicts->homes = AB_NEW(uint32_t, count);
    for (uint32_t i = 1; i < count; i++) {
        const uint32_t item = conflicts->by_home[i], before = conflicts->by_home[i - 1];
        conflicts->homes[item] = conflicts->homes[before] + (keys[item] != keys[before]);
    }
    free(keys);
}

bool ab_conflicts_find(ab_conflicts *conflicts, const ab_host *host, const ab_item *items, size_t count)
{
    finder self = {.host = host, .last_met = AB_NEW(uint32_t, count), .budget = FREE_OVERLAPS};
    for (self.item = 0; self.item < count; self.item++)
        ab_item_footprint(host, &items[self.item], note_access, &self);
    self.budget = AB_MIN(self.budget, UINT32_MAX / 4);

    bool is_sparse = true;
    for (self.item = 0; self.item < count && is_sparse; self.item++)
        is_sparse = ab_item_footprint(host, &items[self.item], find_writers, &self);
    ab_hazards_free(&self.writes);

    if (is_sparse) {
        *conflicts = (ab_conflicts){.count = (uint32_t)count, .items = items, .footprint = self.footprint};
        double bytes = 1;
        for (size_t i = 0; i < count; i++)
            bytes += items[i].bytes;
        conflicts->own_share = AB_MIN((conflicts->footprint + 1) / bytes, 1);
        link_neighbours(conflicts, self.edges.items, self.edges.count);
        order_by_level(conflicts);
        find_homes(conflicts);
    }
    free(self.edges.items);
    ab_table_free(&self.touched);
    free(self.last_met);
    return is_sparse;
}

void ab_conflicts_free(ab_conflicts *conflicts)
{
    free(conflicts->first);
    free(conflicts->neighbours);
    free(conflicts->levels);
    free(conflicts->order);
    free(conflicts->homes);
    free(conflicts->by_home);
}
