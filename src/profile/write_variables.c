/* Variables and their tile mappings. Variables that are mapped alike share a mapping. */
#include "profile/writer.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static XXH128_hash_t hash_mapping(const ab_variable *variable)
{
    XXH128_hash_t hash = {0};
    for (size_t p = 0; p < variable->placement_count; p++) {
        const ab_block *block = &variable->placements[p].block;
        uint64_t parts[4 + 2 * AB_MAX_AXES] = {hash.low64, hash.high64, variable->placements[p].tile,
                                               (uint64_t)block->offset};
        for (uint32_t d = 0; d < block->rank; d++) {
            parts[4 + 2 * d] = (uint64_t)block->axes[d].extent;
            parts[5 + 2 * d] = (uint64_t)block->axes[d].stride;
        }
        hash = XXH3_128bits(parts, sizeof parts);
    }
    return hash;
}

static json_t *block_json(const ab_placement *placement)
{
    json_t *numbers = json_array();
    ab_append_count(numbers, placement->tile);
    ab_append_count(numbers, (double)placement->block.offset);
    for (uint32_t d = 0; d < placement->block.rank; d++) {
        ab_append_count(numbers, (double)placement->block.axes[d].extent);
        json_array_append_new(numbers, json_integer(placement->block.axes[d].stride));
    }
    return numbers;
}

static json_t *mapping_json(const ab_variable *variable, size_t allowance)
{
    const size_t count = variable->placement_count, kept = AB_MIN(count, allowance);
    json_t *blocks = json_array();
    for (size_t i = 0; i < kept; i++)
        json_array_append_new(blocks, block_json(&variable->placements[i * count / kept]));
    return AB_OBJECT({"blocks", blocks}, {"omitted", ab_index(count - kept)});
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
    const ab_variable **examples = AB_NEW(const ab_variable *, executable->variables.count);
    ab_demand *demands = AB_NEW(ab_demand, executable->variables.count);
    ab_table known = {0};
    size_t count = 0;
    json_t *variables = json_array(), *mappings = json_array();
    for (size_t v = 0; v < executable->variables.count; v++) {
        if (writer->variable_numbers[v] == AB_ABSENT)
            continue;
        const ab_variable *variable = &executable->variables.items[v];
        const XXH128_hash_t hash = hash_mapping(variable);
        size_t *number = ab_table_slot(&known, &hash, sizeof hash);
        if (*number == AB_ABSENT) {
            demands[count] = (ab_demand){variable->placement_count, 1};
            examples[count] = variable;
            *number = count++;
        }
        json_array_append_new(variables, variable_json(executable, v, *number, elements));
    }

    const size_t allowance = ab_fair_allowance(count, demands, writer->budget.blocks);
    bool is_cut = false;
    for (size_t m = 0; m < count; m++) {
        json_array_append_new(mappings, mapping_json(examples[m], allowance));
        is_cut |= demands[m].wanted > allowance;
    }
    if (is_cut)
        ab_writer_note_cut(writer, "Long tile mappings are a sample of %s.",
                           ab_counted((double)allowance, "block", "blocks").text);
    ab_writer_set(writer, "variables", variables);
    ab_writer_set(writer, "mappings", mappings);
    ab_table_free(&known);
    free(demands);
    free(examples);
    free(elements);
}
