/* An inspection for people. The overview comes first, since the maps and the transfers can be long. */
#include "base/text.h"
#include "ipu/clock.h"
#include "ipu/inspect.h"
#include "ipu/overflow.h"

#include <inttypes.h>

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Names come from the file, so they must not steer the terminal. */
static void write_plain(FILE *file, const char *text, bool keeps_lines)
{
    char *plain = ab_plain_text(text, keeps_lines);
    fputs(plain, file);
    free(plain);
}

static void write_name(FILE *file, const char *name)
{
    write_plain(file, name, false);
}

static void write_overview(const ab_inspection *self)
{
    const ab_ipu_plan *plan = self->plan;
    const abele_executable *executable = plan->executable;
    const size_t ipus = ab_divide_up(plan->tile_count, plan->parameters.tiles_per_ipu);
    fprintf(self->file, "Target: %s, %zu IPU%s, %zu tile%s of %" PRIu64 " bytes",
            plan->parameters.architecture, ipus, plural(ipus), plan->tile_count, plural(plan->tile_count),
            plan->parameters.memory_bytes);
    if (executable->replica_count > 1)
        fprintf(self->file, ", in each of %zu replicas", executable->replica_count);
    fputs("\nAddresses and cycles are those of Abele's model.\n", self->file);

    fputs(self->endpoint_count > 0 ? "\nInputs and outputs\n" : "", self->file);
    for (size_t i = 0; i < self->endpoint_count; i++) {
        const abele_endpoint *endpoint = &self->endpoints[i];
        fprintf(self->file, "  %-17s '", ab_endpoint_kind_name(endpoint->kind));
        write_name(self->file, endpoint->name);
        fprintf(self->file, "': %s %s\n", abele_type_name(endpoint->type),
                ab_shape_phrase(endpoint->rank, endpoint->shape).text);
    }

    fputs("\nPrograms\n", self->file);
    for (size_t program = 0; program < executable->programs.count; program++) {
        const ab_ipu_time time = ab_ipu_estimate(plan, program);
        fprintf(self->file, "  %zu: %" PRIu64 " cycles%s%s\n", program, time.cycles,
                time.is_fallback ? "; some cycles are a guess" : "",
                time.has_guessed_flow ? "; taking each while loop once and each branch its longest way" : "");
    }

    fputs("\nMemory\n", self->file);
    const uint64_t fullest = plan->tiles[plan->fullest_tile].bytes;
    fprintf(self->file, "  The fullest tile is %zu, with %" PRIu64 " bytes (%.1f%%).\n", plan->fullest_tile,
            fullest, 100.0 * (double)fullest / (double)plan->parameters.memory_bytes);
    if (plan->overfull_tiles > 0) {
        char *overflow = ab_ipu_plan_describe_overflow(plan);
        fputs("  It does not fit: ", self->file);
        write_plain(self->file, overflow, true);
        fputc('\n', self->file);
        free(overflow);
    }
    if (plan->broken_constraints > 0)
        fprintf(self->file, "  No placement was found for %zu constraint%s.\n", plan->broken_constraints,
                plural(plan->broken_constraints));
}

/* ---- Memory ---- */

static bool holds_data(const ab_ipu_tile *tile)
{
    for (size_t category = 0; category < AB_MEMORY_CATEGORIES; category++)
        if (category != AB_MEMORY_CODE && category != AB_MEMORY_STACK && tile->category_bytes[category] > 0)
            return true;
    return false;
}

static void write_map(const ab_inspection *self, size_t index)
{
    const ab_ipu_plan *plan = self->plan;
    const ab_ipu_tile *tile = &plan->tiles[index];
    fprintf(self->file, "\nTile %zu: %" PRIu64 " bytes, or %" PRIu64 " without gaps%s\n", index, tile->bytes,
            tile->occupied_bytes, ab_ipu_is_overfull(plan, tile) ? "; OVERFULL" : "");
    fprintf(self->file, "  %-9s %9s  %-8s %-14s %-7s %s\n", "address", "bytes", "elements", "category",
            "live", "name");
    for (size_t i = 0; i < tile->allocation_count; i++) {
        const ab_ipu_allocation *allocation = &plan->allocations.items[tile->allocations[i]];
        const uint64_t first = ab_ipu_element(&plan->parameters, allocation->address),
                       last = ab_ipu_element(&plan->parameters,
                                             allocation->address + AB_MAX(allocation->bytes, 1) - 1);
        const ab_phrase elements = first == last ? ab_phrase_of("%" PRIu64, first)
                                                 : ab_phrase_of("%" PRIu64 "-%" PRIu64, first, last);
        fprintf(self->file, "  0x%-7" PRIx64 " %9" PRIu64 "  %-8s %-14s %-7s ", allocation->address,
                allocation->bytes, elements.text, ab_ipu_category_name(allocation->category),
                allocation->is_always_live ? "always" : "partly");
        write_name(self->file, allocation->name);
        fputc('\n', self->file);
    }
}

static void write_maps(const ab_inspection *self)
{
    if (self->tile != ABELE_ALL_TILES) {
        write_map(self, self->tile);
        return;
    }
    size_t idle = 0;
    for (size_t tile = 0; tile < self->plan->tile_count; tile++)
        if (holds_data(&self->plan->tiles[tile]))
            write_map(self, tile);
        else
            idle++;
    if (idle > 0)
        fprintf(self->file, "\nNot shown: %zu tile%s with only code and stacks.\n", idle, plural(idle));
}

/* ---- Stages ---- */

/* Consecutive tiles that receive at one address are written as a range. */
static void write_receivers(FILE *file, const ab_receiver *receivers, size_t count)
{
    for (size_t begin = 0, end = 1; begin < count; begin = end++) {
        while (end < count && receivers[end].tile == receivers[end - 1].tile + 1 &&
               receivers[end].address == receivers[begin].address)
            end++;
        fprintf(file, "%s%u", begin > 0 ? ", " : "", receivers[begin].tile);
        if (end - begin > 1)
            fprintf(file, "-%u", receivers[end - 1].tile);
        fprintf(file, " at 0x%" PRIx64, receivers[begin].address);
    }
}

static void write_transfers(const ab_inspection *self, const ab_schedule *schedule)
{
    bool has_heading = false;
    for (size_t i = 0; i < schedule->transfers.count; i++) {
        const ab_transfer *transfer = &schedule->transfers.items[i];
        if (!ab_inspection_shows_transfer(self, schedule, transfer))
            continue;
        if (!has_heading)
            fprintf(self->file, "    %8s %8s %8s %5s  %-18s %s\n", "start", "cycles", "words", "width",
                    "source", "receivers");
        has_heading = true;
        fprintf(self->file, "    %8" PRIu64 " %8" PRIu64 " %8" PRIu64 " %5u  %-18s ", transfer->start,
                transfer->cycles, transfer->words, transfer->width,
                ab_phrase_of("%u at 0x%" PRIx64, transfer->source, transfer->address).text);
        write_receivers(self->file, schedule->receivers.items + transfer->first_receiver,
                        transfer->receiver_count);
        fputc('\n', self->file);
    }
}

static void write_phase(const ab_inspection *self, const ab_ipu_phase *phase)
{
    fprintf(self->file, "  %s: %" PRIu64 " cycles%s", ab_ipu_phase_name(phase->kind), phase->cycles,
            phase->is_fallback ? " (guessed)" : "");
    if (phase->sync_cycles > 0)
        fprintf(self->file, " after a %ssync of %" PRIu64, phase->is_global ? "global " : "",
                phase->sync_cycles);
    if (phase->load_count > 0)
        fprintf(self->file, ", on %zu tile%s", phase->load_count, plural(phase->load_count));
    if (phase->bytes > 0)
        fprintf(self->file, ", %" PRIu64 " bytes", phase->bytes);
    fputs(phase->is_summarised ? ", timed by its busiest tiles\n" : "\n", self->file);
    if (!phase->is_summarised)
        write_transfers(self, &phase->schedule);
}

static void write_stage(const ab_inspection *self, size_t index)
{
    const ab_ipu_stage *stage = &self->plan->stages.items[index];
    fprintf(self->file, "\nStage %zu: %s", index, ab_step_kind_name(stage->kind));
    if (stage->name[0] != '\0') {
        fputs(" '", self->file);
        write_name(self->file, stage->name);
        fputc('\'', self->file);
    }
    if (stage->step_count > 1)
        fprintf(self->file, " and %zu more", stage->step_count - 1);
    fprintf(self->file, ", %" PRIu64 " cycles\n", stage->cycles);
    for (size_t i = 0; i < stage->phase_count; i++)
        if (stage->phases[i].kind != AB_PHASE_PRELOAD)
            write_phase(self, &stage->phases[i]);
}

void ab_inspection_write_text(const ab_inspection *inspection)
{
    write_overview(inspection);
    write_maps(inspection);
    for (size_t i = 0; i < inspection->plan->stages.count; i++)
        if (ab_inspection_shows_stage(inspection, &inspection->plan->stages.items[i]))
            write_stage(inspection, i);
}
