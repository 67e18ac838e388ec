/* Addresses, one tile at a time, by first fit.
 *
 * Code comes first, since it must be in region 0; then whatever is always live; then the variables that can
 * share, largest first; then each stage's temporaries. Exchanged data goes before the rest of its kind, so
 * that it has the same address on tiles that differ only in other things, as 64-bit multicast needs. */
#include "ipu/allocator.h"

#include "ipu/occupancy.h"

typedef struct extent {
    uint64_t begin, end;
} extent;

typedef struct request {
    ab_ipu_allocation *allocation;
    const ab_live_range *life;
    enum { FIXED, REGIONAL, ENDLESS, SHARED, TEMPORARY } turn;
} request;

typedef struct allocator {
    ab_ipu_plan *plan;
    const ab_lives *lives;
    ab_separation *separations; /* each both ways round, by `first` */
    size_t *first_separation;   /* for each allocation, and one more */

    AB_ARRAY(request) requests; /* of the tile in hand */
    ab_occupancy *occupancy;    /* temporaries do not last in it, since no two stages run at once */
    bool has_room;              /* for the separations that are only wishes */
    size_t broken;
} allocator;

static const ab_live_range endless = {.is_endless = true};

/* ---- First fit ---- */

/* The elements, or the regions, that an allocation lies in. Region 1 has no end. */
static extent surroundings(const ab_ipu_parameters *parameters, const ab_ipu_allocation *allocation,
                           bool of_regions)
{
    const uint64_t first = allocation->address, last = first + AB_MAX(allocation->bytes, 1) - 1;
    const uint64_t border = parameters->interleaved_base;
    if (of_regions)
        return (extent){.begin = first < border ? 0 : border, .end = last < border ? border : UINT64_MAX};
    return (extent){.begin = ab_ipu_element_address(parameters, ab_ipu_element(parameters, first)),
                    .end = ab_ipu_element_address(parameters, ab_ipu_element(parameters, last) + 1)};
}

/* The address after a partner that `address` is too close to, or `address` if there is none. A partner that
 * cannot be passed is counted in `*broken`. */
static uint64_t pass_partners(const allocator *self, const ab_ipu_allocation *allocation, uint64_t address,
                              size_t *broken)
{
    const ab_ipu_plan *plan = self->plan;
    const size_t index = (size_t)(allocation - plan->allocations.items);
    *broken = 0;
    for (size_t s = self->first_separation[index]; s < self->first_separation[index + 1]; s++) {
        const ab_separation *separation = &self->separations[s];
        const ab_ipu_allocation *partner = &plan->allocations.items[separation->second];
        if (!partner->address || (separation->kind == AB_APART_IF_ROOM && !self->has_room))
            continue;
        const extent taken = surroundings(&plan->parameters, partner, separation->kind == AB_APART_REGIONS);
        if (address >= taken.end || address + allocation->bytes <= taken.begin)
            continue;
        if (taken.end != UINT64_MAX)
            return taken.end;
        ++*broken;
    }
    return address;
}

/* Returns the number of bytes that the tile needs. */
static uint64_t place_all(allocator *self, uint32_t tile)
{
    const ab_ipu_parameters *parameters = &self->plan->parameters;
    const uint64_t base = parameters->memory_base, code_bytes = self->plan->exchange_code[tile].bytes;
    const uint64_t past_code =
        code_bytes ? ab_ipu_element_address(parameters, ab_ipu_element(parameters, base + code_bytes - 1) + 1)
                   : base;
    for (size_t r = 0; r < self->requests.count; r++)
        self->requests.items[r].allocation->address = 0;
    self->broken = 0;

    uint64_t top = base;
    for (size_t r = 0; r < self->requests.count; r++) {
        const request *next = &self->requests.items[r];
        ab_ipu_allocation *allocation = next->allocation;
        if (r == 0 || next->life != next[-1].life)
            ab_occupancy_choose(self->occupancy, next->life);
        uint64_t address, from = allocation->is_exchanged ? past_code : base;
        size_t broken;
        do {
            address = ab_occupancy_find(self->occupancy, from, allocation->bytes, allocation->alignment);
            from = pass_partners(self, allocation, address, &broken);
        } while (from != address);

        self->broken += broken;
        allocation->address = address;
        top = AB_MAX(top, address + allocation->bytes);
        ab_occupancy_take(self->occupancy, address, address + allocation->bytes, next->turn != TEMPORARY);
    }
    ab_occupancy_clear(self->occupancy);
    return top - base;
}

/* ---- Tiles ---- */

static request request_for(const allocator *self, size_t index)
{
    ab_ipu_allocation *allocation = &self->plan->allocations.items[index];
    if (allocation->stage != AB_ABSENT)
        return (request){allocation, &self->lives->stages[allocation->stage], TEMPORARY};
    const ab_live_range *life =
        allocation->variable == AB_ABSENT ? &endless : &self->lives->variables[allocation->variable];
    allocation->is_always_live = life->is_endless;
    allocation->is_shadowed = !life->is_endless && self->lives->has_outputs[allocation->variable];
    request made =
        life->is_endless ? (request){allocation, &endless, ENDLESS} : (request){allocation, life, SHARED};
    for (size_t s = self->first_separation[index]; s < self->first_separation[index + 1]; s++)
        if (self->separations[s].kind == AB_APART_REGIONS) /* while there is still room in region 0 */
            made.turn = REGIONAL;
    if (allocation->category >= AB_MEMORY_EXCHANGE_CODE)
        made.turn = FIXED;
    return made;
}

static int compare_requests(const void *a, const void *b)
{
    const request *x = a, *y = b;
    const ab_ipu_allocation *first = x->allocation, *second = y->allocation;
    if (x->turn != y->turn)
        return AB_COMPARE(x->turn, y->turn);
    if (x->turn == FIXED)
        return AB_COMPARE(first->category, second->category);
    if (first->stage != second->stage)
        return AB_COMPARE(first->stage, second->stage);
    if (x->turn == REGIONAL && first->bytes != second->bytes)
        return AB_COMPARE(first->bytes, second->bytes);
    if (first->is_exchanged != second->is_exchanged)
        return AB_COMPARE(second->is_exchanged, first->is_exchanged);
    if (x->turn == SHARED && first->bytes != second->bytes)
        return AB_COMPARE(second->bytes, first->bytes);
    return first->alignment != second->alignment ? AB_COMPARE(second->alignment, first->alignment)
                                                 : AB_COMPARE(first, second);
}

static int compare_addresses(const void *a, const void *b)
{
    const ab_ipu_allocation *x = ((const request *)a)->allocation, *y = ((const request *)b)->allocation;
    return x->address != y->address ? AB_COMPARE(x->address, y->address) : AB_COMPARE(x, y);
}

/* `indices` has the tile's allocations, and is left in the order of their addresses. */
static void allocate_tile(allocator *self, uint32_t number, size_t *indices)
{
    ab_ipu_plan *plan = self->plan;
    ab_ipu_tile *tile = &plan->tiles[number];
    self->requests.count = 0;
    for (size_t a = 0; a < tile->allocation_count; a++)
        AB_PUSH(&self->requests, request_for(self, indices[a]));
    AB_SORT(self->requests.items, self->requests.count, compare_requests);

    self->has_room = true;
    tile->bytes = place_all(self, number);
    if (tile->bytes > plan->parameters.memory_bytes || self->broken) {
        self->has_room = false;
        tile->bytes = place_all(self, number);
    }
    plan->broken_constraints += self->broken;
    plan->fullest_tile = tile->bytes > plan->tiles[plan->fullest_tile].bytes ? number : plan->fullest_tile;

    AB_SORT(self->requests.items, self->requests.count, compare_addresses);
    uint64_t covered = 0;
    for (size_t r = 0; r < self->requests.count; r++) {
        const ab_ipu_allocation *allocation = self->requests.items[r].allocation;
        const uint64_t end = AB_MAX(covered, allocation->address + allocation->bytes);
        indices[r] = (size_t)(allocation - plan->allocations.items);
        tile->occupied_bytes += end - AB_MAX(covered, allocation->address);
        tile->always_live_bytes += allocation->is_always_live ? allocation->bytes : 0;
        tile->category_bytes[allocation->category] += allocation->bytes;
        covered = end;
    }
    tile->allocations = indices;
    plan->overfull_tiles += ab_ipu_is_overfull(plan, tile);
}

static int compare_separations(const void *a, const void *b)
{
    const ab_separation *x = a, *y = b;
    if (x->first != y->first)
        return AB_COMPARE(x->first, y->first);
    return x->second != y->second ? AB_COMPARE(x->second, y->second) : AB_COMPARE(x->kind, y->kind);
}

static void index_separations(allocator *self, const ab_planner *planner)
{
    const size_t count = planner->separations.count, allocations = self->plan->allocations.count;
    ab_separation *all = self->separations = AB_NEW(ab_separation, 2 * count);
    for (size_t s = 0; s < count; s++) {
        all[s] = planner->separations.items[s];
        all[count + s] = (ab_separation){all[s].second, all[s].first, all[s].kind};
    }
    AB_SORT(all, 2 * count, compare_separations);
    self->first_separation = AB_NEW(size_t, allocations + 1);
    for (size_t s = 0, kept = 0; s < 2 * count; s++)
        if (kept == 0 || compare_separations(&all[kept - 1], &all[s]) != 0) {
            all[kept++] = all[s];
            self->first_separation[all[s].first + 1]++;
        }
    for (size_t a = 0; a < allocations; a++)
        self->first_separation[a + 1] += self->first_separation[a];
}

void ab_allocate_tiles(ab_planner *planner, const ab_lives *lives)
{
    ab_ipu_plan *plan = planner->plan;
    allocator self = {.plan = plan, .lives = lives, .occupancy = ab_occupancy_create(lives->moment_count)};
    index_separations(&self, planner);

    size_t *indices = AB_ARENA_NEW(&plan->arena, size_t, plan->allocations.count);
    size_t *ends = AB_NEW(size_t, plan->tile_count);
    for (size_t a = 0; a < plan->allocations.count; a++)
        plan->tiles[plan->allocations.items[a].tile].allocation_count++;
    for (size_t t = 1; t < plan->tile_count; t++)
        ends[t] = ends[t - 1] + plan->tiles[t - 1].allocation_count;
    for (size_t a = 0; a < plan->allocations.count; a++)
        indices[ends[plan->allocations.items[a].tile]++] = a;
    for (uint32_t t = 0; t < plan->tile_count; t++)
        allocate_tile(&self, t, indices + ends[t] - plan->tiles[t].allocation_count);

    free(ends);
    free(self.separations);
    free(self.first_separation);
    free(self.requests.items);
    ab_occupancy_destroy(self.occupancy);
}
