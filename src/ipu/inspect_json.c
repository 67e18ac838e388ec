/* An inspection for programs; docs/commands.md lists the members. Tiles and transfers are written one at a
 * time, because a tree of them all would take ten times the memory of its text. */
#include "base/json.h"
#include "ipu/clock.h"
#include "ipu/inspect.h"

enum { FORMAT_VERSION = 1 };

/* Jansson's integers are signed. */
static json_int_t integer(uint64_t value)
{
    return (json_int_t)AB_MIN(value, (uint64_t)INT64_MAX);
}

/* A list that is the last member of an object. */
typedef struct list {
    FILE *file;
    size_t count;
} list;

/* Writes the start of an object: `members`, which it frees, and then the opening of the list. */
static list begin_list(FILE *file, json_t *members, const char *key)
{
    fputc('{', file);
    json_dumpf(members, file, JSON_COMPACT | JSON_EMBED);
    json_decref(members);
    fprintf(file, ",\"%s\":[", key);
    return (list){file, 0};
}

static FILE *begin_item(list *items)
{
    fputs(items->count++ > 0 ? ",\n" : "\n", items->file);
    return items->file;
}

static void add_item(list *items, json_t *item)
{
    json_dumpf(item, begin_item(items), JSON_COMPACT);
    json_decref(item);
}

static json_t *endpoints_of(const ab_inspection *self)
{
    json_t *all = json_array();
    for (size_t i = 0; i < self->endpoint_count; i++) {
        const abele_endpoint *endpoint = &self->endpoints[i];
        json_t *shape = json_array();
        for (size_t d = 0; d < endpoint->rank; d++)
            json_array_append_new(shape, json_integer(integer(endpoint->shape[d])));
        json_array_append_new(all, json_pack("{sossssso}", "name", ab_json_text(endpoint->name), "kind",
                                             ab_endpoint_kind_name(endpoint->kind), "type",
                                             abele_type_name(endpoint->type), "shape", shape));
    }
    return all;
}

json_t *ab_ipu_target_json(const ab_ipu_plan *plan)
{
    const ab_ipu_parameters *chip = &plan->parameters;
    return json_pack("{sssIsIsIsIsIsI}", "architecture", chip->architecture, "tiles",
                     integer(plan->tile_count), "tilesPerIpu", integer(chip->tiles_per_ipu), "replicas",
                     integer(plan->executable->replica_count), "memoryBase", integer(chip->memory_base),
                     "bytesPerTile", integer(chip->memory_bytes), "clockHz", integer(chip->clock_hz));
}

static json_t *overview_of(const ab_inspection *self)
{
    const ab_ipu_plan *plan = self->plan;
    json_t *programs = json_array();
    for (size_t program = 0; program < plan->executable->programs.count; program++) {
        const ab_ipu_time time = ab_ipu_estimate(plan, program);
        json_array_append_new(programs,
                              json_pack("{sIsbsb}", "cycles", integer(time.cycles), "guessedCompute",
                                        time.is_fallback, "guessedFlow", time.has_guessed_flow));
    }
    json_t *memory =
        json_pack("{sIsIsI}", "fullestTile", integer(plan->fullest_tile), "overfullTiles",
                  integer(plan->overfull_tiles), "brokenConstraints", integer(plan->broken_constraints));
    return json_pack("{sisosososo}", "version", FORMAT_VERSION, "target", ab_ipu_target_json(plan),
                     "endpoints", endpoints_of(self), "programs", programs, "memory", memory);
}

static json_t *tile_of(const ab_ipu_plan *plan, size_t index)
{
    const ab_ipu_tile *tile = &plan->tiles[index];
    json_t *allocations = json_array();
    for (size_t i = 0; i < tile->allocation_count; i++) {
        const ab_ipu_allocation *next = &plan->allocations.items[tile->allocations[i]];
        const uint64_t last = next->address + AB_MAX(next->bytes, 1) - 1;
        json_array_append_new(allocations,
                              json_pack("{sosssIsIs[II]sb}", "name", ab_json_text(next->name), "category",
                                        ab_ipu_category_name(next->category), "address",
                                        integer(next->address), "bytes", integer(next->bytes), "elements",
                                        integer(ab_ipu_element(&plan->parameters, next->address)),
                                        integer(ab_ipu_element(&plan->parameters, last)), "alwaysLive",
                                        next->is_always_live));
    }
    return json_pack("{sIsIsIso}", "tile", integer(index), "bytes", integer(tile->bytes), "occupiedBytes",
                     integer(tile->occupied_bytes), "allocations", allocations);
}

static json_t *transfer_of(const ab_ipu_plan *plan, const ab_schedule *schedule, const ab_transfer *transfer)
{
    json_t *receivers = json_array();
    for (size_t r = 0; r < transfer->receiver_count; r++) {
        const ab_receiver to = schedule->receivers.items[transfer->first_receiver + r];
        const uint64_t start =
            transfer->start + ab_ipu_route_cycles(&plan->parameters, transfer->source, to.tile);
        json_array_append_new(receivers, json_pack("{sIsIsI}", "tile", integer(to.tile), "address",
                                                   integer(to.address), "start", integer(start)));
    }
    return json_pack("{sIsIsIsIsIsIso}", "source", integer(transfer->source), "address",
                     integer(transfer->address), "words", integer(transfer->words), "width",
                     integer(transfer->width), "start", integer(transfer->start), "cycles",
                     integer(transfer->cycles), "receivers", receivers);
}

static void write_phase(const ab_inspection *self, list *phases, const ab_ipu_phase *phase)
{
    json_t *members = json_pack("{sssIsIsIsIsbsb}", "kind", ab_ipu_phase_name(phase->kind), "syncCycles",
                                integer(phase->sync_cycles), "cycles", integer(phase->cycles), "bytes",
                                integer(phase->bytes), "tiles", integer(phase->load_count), "global",
                                phase->is_global, "guessed", phase->is_fallback);
    list transfers = begin_list(begin_item(phases), members, "transfers");
    const ab_schedule *schedule = &phase->schedule;
    for (size_t i = 0; !phase->is_summarised && i < schedule->transfers.count; i++)
        if (ab_inspection_shows_transfer(self, schedule, &schedule->transfers.items[i]))
            add_item(&transfers, transfer_of(self->plan, schedule, &schedule->transfers.items[i]));
    fputs("]}", self->file);
}

static void write_stage(const ab_inspection *self, list *stages, size_t index)
{
    const ab_ipu_stage *stage = &self->plan->stages.items[index];
    json_t *members = json_pack("{sIsssosIsI}", "stage", integer(index), "kind",
                                ab_step_kind_name(stage->kind), "name", ab_json_text(stage->name), "steps",
                                integer(stage->step_count), "cycles", integer(stage->cycles));
    list phases = begin_list(begin_item(stages), members, "phases");
    for (size_t i = 0; i < stage->phase_count; i++)
        if (stage->phases[i].kind != AB_PHASE_PRELOAD)
            write_phase(self, &phases, &stage->phases[i]);
    fputs("]}", self->file);
}

void ab_inspection_write_json(const ab_inspection *inspection)
{
    const ab_ipu_plan *plan = inspection->plan;
    list tiles = begin_list(inspection->file, overview_of(inspection), "tiles");
    for (size_t tile = 0; tile < plan->tile_count; tile++)
        if (inspection->tile == ABELE_ALL_TILES || inspection->tile == tile)
            add_item(&tiles, tile_of(plan, tile));

    fputs("],\n\"stages\":[", inspection->file);
    list stages = {inspection->file, 0};
    for (size_t i = 0; i < plan->stages.count; i++)
        if (ab_inspection_shows_stage(inspection, &plan->stages.items[i]))
            write_stage(inspection, &stages, i);
    fputs("]}\n", inspection->file);
}
