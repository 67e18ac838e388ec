/* Each tile's memory. Tiles that hold the same things at the same addresses share a layout. */
#include "profile/writer.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* What makes allocations one to a reader. Variables that are not listed go by their names alone. */
typedef struct owner {
    size_t variable; /* in the profile */
    size_t category, is_always_live;
    ab_phrase name;
} owner;

typedef struct memory_writer {
    ab_writer *writer;
    json_t *owners;
    ab_table owner_numbers;
    bool has_cut_owners;
} memory_writer;

static const ab_ipu_allocation *allocation_of(const ab_ipu_plan *plan, size_t tile, size_t index)
{
    return &plan->allocations.items[plan->tiles[tile].allocations[index]];
}

static owner owner_of(const ab_writer *writer, const ab_ipu_allocation *allocation)
{
    const bool is_variable = allocation->variable != AB_ABSENT;
    return (owner){is_variable ? writer->variable_numbers[allocation->variable] : AB_ABSENT,
                   allocation->category, allocation->is_always_live,
                   is_variable ? ab_variable_name(writer->plan->executable, allocation->variable)
                               : ab_short_name(allocation->name)};
}

static size_t key_bytes(const owner *key)
{
    return offsetof(owner, name) + strlen(key->name.text) + 1;
}

static size_t number_owner(memory_writer *self, const ab_ipu_allocation *allocation)
{
    owner key = owner_of(self->writer, allocation);
    if (json_array_size(self->owners) >= self->writer->budget.owners &&
        ab_table_get(&self->owner_numbers, &key, key_bytes(&key)) == AB_ABSENT) {
        key = (owner){AB_ABSENT, key.category, key.is_always_live, {"others"}};
        self->has_cut_owners = true;
    }
    size_t *number = ab_table_slot(&self->owner_numbers, &key, key_bytes(&key));
    if (*number == AB_ABSENT) {
        *number = json_array_size(self->owners);
        json_array_append_new(self->owners, AB_OBJECT({"name", ab_name(key.name.text)},
                                                      {"category", ab_index(key.category)},
                                                      {"variable", ab_index(key.variable)},
                                                      {"alwaysLive", json_boolean(key.is_always_live)}));
    }
    return *number;
}

/* ---- Layouts ---- */

static XXH128_hash_t hash_tile(const ab_writer *writer, size_t tile)
{
    XXH128_hash_t hash = {0};
    for (size_t a = 0; a < writer->plan->tiles[tile].allocation_count; a++) {
        const ab_ipu_allocation *allocation = allocation_of(writer->plan, tile, a);
        const owner key = owner_of(writer, allocation);
        const uint64_t parts[] = {hash.low64, hash.high64, allocation->address, allocation->bytes,
                                  XXH3_64bits(&key, key_bytes(&key))};
        hash = XXH3_128bits(parts, sizeof parts);
    }
    return hash;
}

static json_t *layout_json(memory_writer *self, size_t tile, size_t allowance)
{
    const ab_ipu_plan *plan = self->writer->plan;
    const size_t count = plan->tiles[tile].allocation_count;
    double *sizes = AB_NEW(double, count), omitted_bytes = 0;
    for (size_t a = 0; a < count; a++)
        sizes[a] = (double)allocation_of(plan, tile, a)->bytes;
    size_t *kept = ab_keep_largest(count, sizes, allowance);

    json_t *owners = json_array(), *addresses = json_array(), *bytes = json_array();
    for (size_t a = 0; a < count; a++) {
        if (kept[a] == AB_ABSENT) {
            omitted_bytes += sizes[a];
            continue;
        }
        ab_append_count(owners, (double)number_owner(self, allocation_of(plan, tile, a)));
        ab_append_count(addresses, (double)allocation_of(plan, tile, a)->address);
        ab_append_count(bytes, sizes[a]);
    }
    free(kept);
    free(sizes);
    return AB_OBJECT({"owner", owners}, {"address", addresses}, {"bytes", bytes},
                     {"omitted", ab_index(count - json_array_size(owners))},
                     {"omittedBytes", ab_count(omitted_bytes)});
}

/* Layouts are numbered from the fullest tile down, so that the fullest have first call on the budget. Sets
 * each tile's number, and returns the list. */
static json_t *layouts_json(memory_writer *self, size_t *numbers)
{
    ab_writer *writer = self->writer;
    const size_t tiles = writer->plan->tile_count;
    double *sizes = AB_NEW(double, tiles);
    for (size_t t = 0; t < tiles; t++)
        sizes[t] = (double)writer->plan->tiles[t].bytes;
    size_t *order = ab_rank(tiles, sizes), *examples = AB_NEW(size_t, tiles), count = 0;
    ab_demand *demands = AB_NEW(ab_demand, tiles);
    ab_table known = {0};
    for (const size_t *tile = order; tile < order + tiles; tile++) {
        const XXH128_hash_t hash = hash_tile(writer, *tile);
        size_t *number = ab_table_slot(&known, &hash, sizeof hash);
        if (*number == AB_ABSENT) {
            demands[count] = (ab_demand){writer->plan->tiles[*tile].allocation_count,
                                         count < AB_FAVOURED_COUNT ? AB_FAVOURED_WEIGHT : 1};
            examples[count] = *tile;
            *number = count++;
        }
        numbers[*tile] = *number;
    }

    const size_t allowance = ab_fair_allowance(count, demands, writer->budget.allocations);
    json_t *layouts = json_array();
    bool is_cut = false;
    for (size_t l = 0; l < count; l++) {
        json_array_append_new(layouts, layout_json(self, examples[l], allowance * demands[l].weight));
        is_cut |= demands[l].wanted > allowance * demands[l].weight;
    }
    if (is_cut)
        ab_writer_note_cut(writer, "Tiles list only their largest %s, and the fullest tiles %s.",
                           ab_counted((double)allowance, "allocation", "allocations").text,
                           ab_grouped(allowance * AB_FAVOURED_WEIGHT).text);
    ab_table_free(&known);
    free(demands);
    free(examples);
    free(order);
    free(sizes);
    return layouts;
}

/* ---- Totals ---- */

/* The series of one member of ab_ipu_tile. */
static json_t *totals_json(ab_writer *writer, size_t offset)
{
    for (size_t t = 0; t < writer->plan->tile_count; t++)
        ab_series_put(&writer->series, t,
                      *(const uint64_t *)((const char *)&writer->plan->tiles[t] + offset));
    return ab_index(ab_series_end(&writer->series, AB_SERIES_EXACT));
}

static json_t *categories_json(ab_writer *writer)
{
    json_t *categories = json_array();
    for (ab_ipu_category c = 0; c < AB_MEMORY_CATEGORIES; c++) {
        json_t *bytes = totals_json(writer, offsetof(ab_ipu_tile, category_bytes) + c * sizeof(uint64_t));
        json_array_append_new(categories,
                              AB_OBJECT({"name", json_string(ab_ipu_category_name(c))}, {"bytes", bytes}));
    }
    return categories;
}

void ab_write_memory(ab_writer *writer)
{
    const ab_ipu_plan *plan = writer->plan;
    json_t *bytes = totals_json(writer, offsetof(ab_ipu_tile, bytes));
    json_t *occupied = totals_json(writer, offsetof(ab_ipu_tile, occupied_bytes));
    json_t *always_live = totals_json(writer, offsetof(ab_ipu_tile, always_live_bytes));
    json_t *categories = categories_json(writer);

    memory_writer self = {.writer = writer, .owners = json_array()};
    size_t *numbers = AB_NEW(size_t, plan->tile_count);
    json_t *layouts = layouts_json(&self, numbers);
    for (size_t t = 0; t < plan->tile_count; t++)
        ab_series_put(&writer->series, t, numbers[t]);
    ab_writer_set(writer, "memory",
                  AB_OBJECT({"fullestTile", ab_index(plan->fullest_tile)},
                            {"overfullTiles", ab_index(plan->overfull_tiles)}, {"bytes", bytes},
                            {"occupiedBytes", occupied}, {"alwaysLiveBytes", always_live},
                            {"categories", categories}, {"owners", self.owners}, {"layouts", layouts},
                            {"layout", ab_index(ab_series_end(&writer->series, AB_SERIES_EXACT))}));
    if (self.has_cut_owners)
        ab_writer_note_cut(writer,
                           "Only %s owners of memory are named; the emptier tiles call the rest 'others'.",
                           ab_grouped(writer->budget.owners).text);
    ab_table_free(&self.owner_numbers);
    free(numbers);
}
