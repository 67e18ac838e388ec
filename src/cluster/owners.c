#include "cluster/owners.h"

#include "cluster/element_set.h"

static size_t count_ipus(const abele_executable *executable)
{
    return executable->target.values[ABELE_TARGET_IPUS] / executable->replica_count;
}

size_t ab_owners_units(const ab_owners *owners)
{
    return AB_MAX(count_ipus(owners->executable), owners->members);
}

size_t ab_owner_of_tile(const ab_owners *owners, size_t tile)
{
    const size_t units = ab_owners_units(owners);
    return tile * units / ab_executable_tiles(owners->executable) * owners->members / units;
}

bool ab_is_everywhere(const ab_owners *owners, uint32_t variable)
{
    const ab_variable_kind kind = owners->variables.items[variable].kind;
    return kind == AB_VARIABLE_REPLICA_INDEX || kind == AB_VARIABLE_CONSTANT;
}

uint32_t ab_owners_add_variable(ab_owners *owners, const char *name, abele_type type, size_t count,
                                size_t member)
{
    AB_PUSH(&owners->variables,
            (ab_variable){.name = name, .kind = AB_VARIABLE_PLAIN, .type = type, .count = count});
    AB_PUSH(&owners->sole, member);
    return (uint32_t)owners->variables.count - 1;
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
        ab_blocks_merge(&parts[member], owners->variables.items, &scratch);
        for (size_t b = 0; b < parts[member].count; b++)
            AB_PUSH(&owners->regions,
                    (ab_region){ab_block_keep(&parts[member].items[b], &owners->arena), member});
        free(parts[member].items);
    }
    ab_arena_free(&scratch);
}

void ab_owners_init(ab_owners *owners, const abele_executable *executable, size_t members)
{
    *owners = (ab_owners){.executable = executable, .members = members};
    for (size_t v = 0; v < executable->variables.count; v++) {
        AB_PUSH(&owners->variables, executable->variables.items[v]);
        AB_PUSH(&owners->sole, sole_owner(owners, &executable->variables.items[v]));
        if (owners->sole.items[v] == AB_ABSENT)
            add_regions(owners, &executable->variables.items[v]);
    }
    owners->index = ab_region_index_create(owners->regions.items, owners->regions.count);
}

void ab_owners_free(ab_owners *owners)
{
    ab_region_index_destroy(owners->index);
    free(owners->regions.items);
    free(owners->sole.items);
    free(owners->variables.items);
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
    cutting self = {block, owners->sole.items[block->variable], visit, context};
    if (self.member != AB_ABSENT || ab_region_index_search(owners->index, block, 0, has_same_owner, &self))
        visit(context, block, self.member);
    else
        ab_region_index_search(owners->index, block, 0, cut, &self);
}
