/* Variables and their tile mappings. Variables that are mapped alike share a mapping. */
#include "profile/merge_mapping.h"
#include "profile/writer.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static XXH128_hash_t hash_mapping(const ab_regions *mapping)
{
    XXH128_hash_t hash = {0};
    for (size_t r = 0; r < mapping->count; r++) {
        const ab_block *block = &mapping->items[r].block;
        uint64_t parts[4 + 2 * AB_MAX_AXES] = {hash.low64, hash.high64, mapping->items[r].owner,
                                               (uint64_t)block->offset};
        for (uint32_t d = 0; d < block->rank; d++) {
            parts[4 + 2 * d] = (uint64_t)block->axes[d].extent;
            parts[5 + 2 * d] = (uint64_t)block->axes[d].stride;
        }
        hash = XXH3_128bits(parts, sizeof parts);
    }
    return hash;
}

static json_t *block_json(const ab_region *region)
{
    json_t *numbers = json_array();
    ab_append_count(numbers, (double)region->owner);
    ab_append_count(numbers, (double)region->block.offset);
    for (uint32_t d = 0; d < region->block.rank; d++) {
        ab_append_count(numbers, (double)region->block.axes[d].extent);
        ab_append_count(numbers, (double)region->block.axes[d].stride);
    }
    return numbers;
}

static json_t *mapping_json(const ab_regions *mapping, size_t allowance)
{
    const size_t count = mapping->count, kept = AB_MIN(count, allowance);
    json_t *blocks = json_array();
    for (size_t i = 0; i < kept; i++)
        json_array_append_new(blocks, block_json(&mapping->items[i * count / kept]));
    return AB_OBJECT({"blocks", blocks}, {"omitted", ab_index(count - kept)});
}

/* The different mappings. */
typedef struct mapping_set {
    AB_ARRAY(ab_regions) all;
    ab_table numbers;
    ab_arena arena;
} mapping_set;

static size_t number_mapping(mapping_set *set, const ab_variable *variable)
{
    ab_arena scratch = {0};
    ab_regions mapping = ab_merge_mapping(variable, &scratch);
    const XXH128_hash_t hash = hash_mapping(&mapping);
    size_t *number = ab_table_slot(&set->numbers, &hash, sizeof hash);
    if (*number == AB_ABSENT) {
        *number = set->all.count;
        for (size_t r = 0; r < mapping.count; r++)
            mapping.items[r].block = ab_block_keep(&mapping.items[r].block, &set->arena);
        AB_PUSH(&set->all, mapping);
    } else {
        free(mapping.items);
    }
    ab_arena_free(&scratch);
    return *number;
}

/* Frees the set. */
static json_t *finish_mappings(ab_writer *writer, mapping_set *set)
{
    ab_demand *demands = AB_NEW(ab_demand, set->all.count);
    for (size_t m = 0; m < set->all.count; m++)
        demands[m] = (ab_demand){set->all.items[m].count, 1};
    const size_t allowance = ab_fair_allowance(set->all.count, demands, writer->budget.blocks);
    json_t *mappings = json_array();
    bool is_cut = false;
    for (size_t m = 0; m < set->all.count; m++) {
        json_array_append_new(mappings, mapping_json(&set->all.items[m], allowance));
        is_cut |= demands[m].wanted > allowance;
        free(set->all.items[m].items);
    }
    if (is_cut)
        ab_writer_note_cut(writer, "Long tile mappings are a sample of %s.",
                           ab_counted((double)allowance, "block", "blocks").text);
    free(demands);
    free(set->all.items);
    ab_table_free(&set->numbers);
    ab_arena_free(&set->arena);
    return mappings;
}

/* `elements` has a zero for each tile, before and after. */
static json_t *variable_json(const abele_executable *executable, size_t index, size_t mapping,
                             uint64_t *elements)
{
    const ab_variable *variable = &executable->variables.items[index];
    size_t tiles = 0;
    uint64_t most = 0;
    for (size_t p = 0; p < variable->placement_count; p++) {
        uint64_t *held = &elements[variable->placements[p].tile];
        tiles += *held == 0;
        *held += (uint64_t)ab_block_count(&variable->placements[p].block);
        most = AB_MAX(most, *held);
    }
    for (size_t p = 0; p < variable->placement_count; p++)
        elements[variable->placements[p].tile] = 0;

    json_t *shape = json_array();
    for (size_t d = 0; d < variable->rank; d++)
        ab_append_count(shape, (double)variable->shape[d]);
    const char *kind = variable->kind == AB_VARIABLE_TEMPORARY ? "temporary"
                       : variable->kind == AB_VARIABLE_CONSTANT || variable->kind == AB_VARIABLE_REPLICA_INDEX
                           ? "constant"
                           : "variable";
    const double size = (double)abele_type_size(variable->type);
    return AB_OBJECT({"name", ab_name(ab_variable_name(executable, index).text)}, {"kind", json_string(kind)},
                     {"type", json_string(abele_type_name(variable->type))}, {"shape", shape},
                     {"bytes", ab_count((double)variable->count * size)}, {"tiles", ab_index(tiles)},
                     {"mostBytes", ab_count((double)most * size)}, {"mapping", ab_index(mapping)});
}

void ab_write_variables(ab_writer *writer)
{
    const abele_executable *executable = writer->plan->executable;
    uint64_t *elements = AB_NEW(uint64_t, writer->plan->tile_count);
    mapping_set mappings = {0};
    json_t *variables = json_array();
    for (size_t v = 0; v < executable->variables.count; v++)
        if (writer->variable_numbers[v] != AB_ABSENT) {
            const size_t mapping = number_mapping(&mappings, &executable->variables.items[v]);
            json_array_append_new(variables, variable_json(executable, v, mapping, elements));
        }
    ab_writer_set(writer, "variables", variables);
    ab_writer_set(writer, "mappings", finish_mappings(writer, &mappings));
    free(elements);
}
