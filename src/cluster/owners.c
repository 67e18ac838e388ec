#include "cluster/owners.h"

#include "base/table.h"
#include "cluster/element_set.h"

/* Bytes. A copy of a constant up to this size costs no more than the page that receiving it would touch. */
enum { SMALL_CONSTANT = 4096 };

size_t ab_owner_of_tile(const ab_owners *owners, size_t tile)
{
    const size_t per_ipu = owners->executable->target.values[ABELE_TARGET_TILES_PER_IPU];
    return tile / per_ipu * owners->members / ab_divide_up(ab_executable_tiles(owners->executable), per_ipu);
}

bool ab_is_everywhere(const ab_variable *variable)
{
    return variable->kind == AB_VARIABLE_REPLICA_INDEX ||
           (variable->kind == AB_VARIABLE_CONSTANT &&
            variable->count * abele_type_size(variable->type) <= SMALL_CONSTANT);
}

static size_t sole_owner(const ab_owners *owners, const ab_variable *variable)
{
    const size_t first = variable->placement_count ? ab_owner_of_tile(owners, variable->placements->tile) : 0;
    for (size_t p = 1; p < variable->placement_count; p++)
        if (ab_owner_of_tile(owners, variable->placements[p].tile) != first)
            return AB_ABSENT;
    return first;
}

static void add_regions(ab_owners *owners, const ab_variable *variable)
{
    ab_blocks parts[ABELE_MAX_IPUS] = {0};
    for (size_t p = 0; p < variable->placement_count; p++) {
        ab_blocks *part = &parts[ab_owner_of_tile(owners, variable->placements[p].tile)];
        AB_PUSH(part, variable->placements[p].block);
    }
    ab_arena scratch = {0};
    for (size_t member = 0; member < owners->members; member++) {
        ab_blocks_merge(&parts[member], &scratch);
        for (size_t b = 0; b < parts[member].count; b++)
            AB_PUSH(&owners->regions,
                    (ab_region){ab_block_keep(&parts[member].items[b], &owners->arena), member});
        free(parts[member].items);
    }
    ab_arena_free(&scratch);
}

void ab_owners_init(ab_owners *owners, const abele_executable *executable, size_t members)
{
    *owners = (ab_owners){executable, members, .sole = AB_NEW(size_t, executable->variables.count)};
    for (size_t v = 0; v < executable->variables.count; v++) {
        owners->sole[v] = sole_owner(owners, &executable->variables.items[v]);
        if (owners->sole[v] == AB_ABSENT)
            add_regions(owners, &executable->variables.items[v]);
    }
    owners->index = ab_region_index_create(owners->regions.items, owners->regions.count);
}

void ab_owners_free(ab_owners *owners)
{
    if (owners->index)
        ab_region_index_destroy(owners->index);
    free(owners->regions.items);
    free(owners->sole);
    ab_arena_free(&owners->arena);
}

typedef struct cutting {
    const ab_block *block;
    size_t member;
    ab_owned_visitor *visit;
    void *context;
} cutting;

static bool has_same_owner(void *context, const ab_region *region)
{
    cutting *self = context;
    if (self->member == AB_ABSENT)
        self->member = region->owner;
    return self->member == region->owner;
}

static bool hand_over(void *context, const ab_block *piece)
{
    const cutting *self = context;
    self->visit(self->context, piece, self->member);
    return true;
}

static bool cut(void *context, const ab_region *region)
{
    cutting *self = context;
    self->member = region->owner;
    return ab_block_divide(self->block, &region->block, hand_over, NULL, self);
}

void ab_owners_divide(const ab_owners *owners, const ab_block *block, ab_owned_visitor *visit, void *context)
{
    cutting self = {block, owners->sole[block->variable], visit, context};
    if (self.member != AB_ABSENT || ab_region_index_search(owners->index, block, 0, has_same_owner, &self))
        visit(context, block, self.member);
    else
        ab_region_index_search(owners->index, block, 0, cut, &self);
}
