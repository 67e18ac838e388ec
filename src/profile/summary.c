/* The summary has the headings and layout of Poplar's, so that people and scripts find their way in it. Its
 * figures are the IPU model's, for one replica, except for the host's elapsed time. */
#include "profile/summary.h"

#include "ipu/overflow.h"
#include "profile/analysis.h"
#include "profile/words.h"

#include <inttypes.h>
#include <string.h>

enum { VALUE_COLUMN = 80, HISTOGRAM_BARS = 8, BAR_WIDTH = 40, LISTED_KERNELS = 20 };

/* `number` in units of `unit`, to one decimal: "1,330.0 MHz". */
static ab_phrase in_units(uint64_t number, uint64_t unit, const char *unit_name)
{
    const uint64_t tenths = number / unit * 10 + (number % unit * 10 + unit / 2) / unit;
    return ab_phrase_of("%s.%" PRIu64 " %s", ab_grouped(tenths / 10).text, tenths % 10, unit_name);
}

static void put(FILE *out, int depth, const char *label, const char *value)
{
    const int used = fprintf(out, "%*s%s: ", 2 * depth, "", label);
    fprintf(out, "%*s\n", AB_MAX(VALUE_COLUMN - used, 0), value);
}

static void put_count(FILE *out, int depth, const char *label, uint64_t count)
{
    put(out, depth, label, ab_grouped(count).text);
}

static void put_bytes(FILE *out, int depth, const char *label, uint64_t bytes)
{
    put(out, depth, label, ab_phrase_of("%s B", ab_grouped(bytes).text).text);
}

static void put_target(FILE *out, const abele_executable *executable)
{
    const uint64_t *values = executable->target.values, replicas = executable->replica_count;
    const uint64_t memory = values[ABELE_TARGET_TILES] * values[ABELE_TARGET_BYTES_PER_TILE];
    fputs("Target:\n", out);
    put(out, 1, "Architecture", executable->target.architecture);
    put_count(out, 1, "Number of IPUs", values[ABELE_TARGET_IPUS]);
    put_count(out, 1, "Tiles per IPU", values[ABELE_TARGET_TILES_PER_IPU]);
    put_count(out, 1, "Total Tiles", values[ABELE_TARGET_TILES]);
    put(out, 1, "Memory Per-Tile", in_units(values[ABELE_TARGET_BYTES_PER_TILE], 1 << 10, "kB").text);
    put(out, 1, "Total Memory", in_units(memory, 1 << 20, "MB").text);
    put(out, 1, "Clock Speed (approx)", in_units(values[ABELE_TARGET_CLOCK_HZ], 1000000, "MHz").text);
    put_count(out, 1, "Number of Replicas", replicas);
    put_count(out, 1, "IPUs per Replica", values[ABELE_TARGET_IPUS] / replicas);
    put_count(out, 1, "Tiles per Replica", ab_executable_tiles(executable));
    put(out, 1, "Memory per Replica", in_units(memory / replicas, 1 << 20, "MB").text);
}

static void put_graph(FILE *out, const abele_executable *executable, const ab_census *totals)
{
    fputs("\nGraph:\n", out);
    put_count(out, 1, "Number of vertices", totals->vertices);
    put_count(out, 1, "Number of edges", totals->edges);
    put_count(out, 1, "Number of variables", executable->variables.count);
    put_count(out, 1, "Number of compute sets", executable->sets.count);
    put_count(out, 1, "Number of copy groups", totals->copy_groups);
    put_count(out, 1, "Number of exchanges", totals->exchanges);
}

static void put_tiles(FILE *out, const ab_ipu_plan *plan)
{
    const size_t tiles = plan->tile_count;
    const ab_ipu_tile *fullest = &plan->tiles[plan->fullest_tile];
    const uint64_t range = fullest->bytes / HISTOGRAM_BARS + 1;
    size_t bars[HISTOGRAM_BARS] = {0}, most_occupied = 0;
    for (size_t tile = 0; tile < tiles; tile++) {
        bars[plan->tiles[tile].bytes / range]++;
        if (plan->tiles[tile].occupied_bytes > plan->tiles[most_occupied].occupied_bytes)
            most_occupied = tile;
    }

    fputs("\n  By Tile (Including Gaps):\n", out);
    for (size_t bar = 0; bar * range <= fullest->bytes; bar++) {
        const ab_phrase label =
            ab_phrase_of("%s to %s B", ab_grouped(bar * range).text, ab_grouped((bar + 1) * range - 1).text);
        fprintf(out, "    %-32s %10s%s", label.text, ab_grouped(bars[bar]).text, bars[bar] ? " " : "");
        for (size_t i = 0; i * tiles < bars[bar] * BAR_WIDTH; i++)
            fputc('*', out);
        fputc('\n', out);
    }
    put_bytes(out, 2, ab_phrase_of("Maximum (Including Gaps, tile %zu)", plan->fullest_tile).text,
              fullest->bytes);
    put_bytes(out, 2, ab_phrase_of("Maximum (Excluding Gaps, tile %zu)", most_occupied).text,
              plan->tiles[most_occupied].occupied_bytes);
    fprintf(out, "    %s tile(s) out of memory\n", ab_grouped(plan->overfull_tiles).text);
    if (plan->overfull_tiles) {
        char *report = ab_ipu_plan_describe_overflow(plan);
        fprintf(out, "    %s\n", report);
        free(report);
    }
}

/* The bytes of a tile's region 0 that something occupies. */
static uint64_t plain_bytes(const ab_ipu_plan *plan, const ab_ipu_tile *tile)
{
    uint64_t bytes = 0, covered = 0;
    for (size_t i = 0; i < tile->allocation_count; i++) {
        const ab_ipu_allocation *allocation = &plan->allocations.items[tile->allocations[i]];
        const uint64_t begin = AB_MAX(covered, allocation->address);
        covered =
            AB_MAX(begin, AB_MIN(allocation->address + allocation->bytes, plan->parameters.interleaved_base));
        bytes += covered - begin;
    }
    return bytes;
}

static void put_by_type(FILE *out, int depth, const char *name, const ab_type_census *type, const char *value)
{
    char *label = ab_format("%s (%s instances)", name, ab_grouped(type->vertices).text);
    if (type->vertices)
        put(out, depth, label, value);
    free(label);
}

static void put_memory(FILE *out, const ab_ipu_plan *plan, const ab_census *totals)
{
    ab_ipu_tile sum = {0};
    uint64_t plain = 0;
    for (const ab_ipu_tile *tile = plan->tiles; tile < plan->tiles + plan->tile_count; tile++) {
        sum.bytes += tile->bytes;
        sum.occupied_bytes += tile->occupied_bytes;
        sum.always_live_bytes += tile->always_live_bytes;
        plain += plain_bytes(plan, tile);
        for (size_t i = 0; i < AB_MEMORY_CATEGORIES; i++)
            sum.category_bytes[i] += tile->category_bytes[i];
    }
    fputs("\nMemory Usage:\n  Total:\n", out);
    put_bytes(out, 2, "Including Gaps", sum.bytes);
    fputs("    Excluding Gaps:\n      By Memory Region:\n", out);
    put_bytes(out, 4, "Non-interleaved", plain);
    put_bytes(out, 4, "Interleaved", sum.occupied_bytes - plain);
    put_bytes(out, 4, "Total", sum.occupied_bytes);
    put_bytes(out, 4, "Always Live", sum.always_live_bytes);
    fputs("      By Data Type (before memory is shared):\n", out);
    for (ab_ipu_category category = 0; category < AB_MEMORY_CATEGORIES; category++)
        put_bytes(out, 4, ab_ipu_category_name(category), sum.category_bytes[category]);

    fprintf(out, "\n  Vertex Data (%s B):\n    By Category:\n", ab_grouped(totals->state_bytes).text);
    put_bytes(out, 3, "Internal vertex state", totals->field_bytes);
    put_bytes(out, 3, "Edge pointers, sizes and padding", totals->state_bytes - totals->field_bytes);
    fputs("    By Type:\n", out);
    for (size_t i = 0; i < plan->executable->vertex_types.count; i++)
        put_by_type(out, 3, plan->executable->vertex_types.items[i].name, &totals->types[i],
                    ab_phrase_of("%s B", ab_grouped(totals->types[i].state_bytes).text).text);
    put_tiles(out, plan);
}

static void put_share(FILE *out, const char *activity, double cycles, uint64_t total)
{
    const uint64_t rounded = cycles >= (double)total ? total : cycles > 0 ? (uint64_t)(cycles + 0.5) : 0;
    put(out, 1, ab_phrase_of("Tile average %s", activity).text,
        ab_phrase_of("%s (%.1f%%)", ab_grouped(rounded).text,
                     total ? 100 * (double)rounded / (double)total : 0)
            .text);
}

static void put_cycles(FILE *out, const ab_ipu_plan *plan, const ab_ipu_time *time)
{
    static const char *const activities[AB_ACTIVITIES] = {"compute cycles (including idle threads)",
                                                          "on-tile copy cycles", "IPU exchange cycles",
                                                          "global exchange cycles", "host exchange cycles"};
    put(out, 1, "Total cycles",
        ab_phrase_of("%s (approx %.1f microseconds)", ab_grouped(time->cycles).text,
                     (double)time->cycles * 1e6 / (double)plan->parameters.clock_hz)
            .text);
    for (size_t i = 0; i < AB_ACTIVITIES; i++) {
        put_share(out, activities[i], time->busy[i], time->cycles);
        if (i == AB_ACTIVITY_COMPUTE)
            put_share(out, "compute cycles (excluding idle threads)", time->busy[i] - time->idle_workers,
                      time->cycles);
    }
    put_share(out, "sync cycles", ab_time_waiting(time), time->cycles);
    if (time->is_fallback)
        fputs("  Some cycles are a fallback: those of collectives, of kernels other than products, "
              "convolutions and reductions, and of the vertex types marked *.\n",
              out);
}

typedef struct kernel_cost {
    uint64_t cycles;
    size_t stage;
} kernel_cost;

static int compare_costs(const void *left, const void *right)
{
    const kernel_cost *a = left, *b = right;
    return a->cycles != b->cycles ? AB_COMPARE(b->cycles, a->cycles) : AB_COMPARE(a->stage, b->stage);
}

/* The longest first. */
static void put_kernels(FILE *out, const ab_ipu_plan *plan)
{
    AB_ARRAY(kernel_cost) costs = {0};
    for (size_t i = 0; i < plan->stages.count; i++)
        if (plan->stages.items[i].kind == AB_STEP_KERNEL)
            AB_PUSH(&costs, (kernel_cost){plan->stages.items[i].cycles, i});
    if (costs.count == 0)
        return;
    AB_SORT(costs.items, costs.count, compare_costs);

    fputs("\n  Cycles by kernel step (one pass, with its exchanges):\n", out);
    for (size_t i = 0; i < costs.count && i < LISTED_KERNELS; i++) {
        const ab_ipu_stage *stage = &plan->stages.items[costs.items[i].stage];
        const char *kernel = plan->executable->steps.items[*stage->steps].kernel->name;
        const bool is_named = strcmp(stage->name, kernel) != 0;
        put_count(out, 2, is_named ? ab_phrase_of("%.100s (%.50s)", stage->name, kernel).text : kernel,
                  stage->cycles);
    }
    uint64_t rest = 0;
    for (size_t i = LISTED_KERNELS; i < costs.count; i++)
        rest += costs.items[i].cycles;
    if (costs.count > LISTED_KERNELS)
        put_count(out, 2, ab_phrase_of("%s more", ab_grouped(costs.count - LISTED_KERNELS).text).text, rest);
    free(costs.items);
}

/* The costliest few of each type. */
static void put_lines(FILE *out, const ab_analysis *analysis)
{
    enum { LISTED_LINES = 3 };
    const abele_executable *executable = analysis->plan->executable;
    const char *heading = "\n  Worker cycles by source line (all runs, counted from the code):\n";
    for (size_t t = 0; t < executable->vertex_types.count; t++) {
        const ab_type_census *type = &analysis->census.types[t];
        for (size_t i = 0; i < AB_MIN(type->lines.count, LISTED_LINES); i++) {
            fputs(heading, out);
            heading = "";
            put(out, 2,
                ab_phrase_of("%s in %s", ab_line_phrase(type->lines.items[i].line).text,
                             ab_short_name(executable->vertex_types.items[t].name).text)
                    .text,
                ab_rounded(type->lines.items[i].cycles).text);
        }
    }
}

static void put_execution(FILE *out, const ab_analysis *analysis)
{
    const ab_ipu_plan *plan = analysis->plan;
    const abele_executable *executable = plan->executable;
    const ab_run_record *records = analysis->records->programs;
    ab_run_record total = {0};
    for (size_t i = 0; i < executable->programs.count; i++) {
        total.runs += records[i].runs;
        total.nanoseconds += records[i].nanoseconds;
    }
    fputs("\nExecution:\n", out);
    put_count(out, 1, "Programs executed", total.runs);
    put_cycles(out, plan, analysis->is_counted ? &analysis->time : &total.modelled);

    fputs("\n  Cycles by vertex type:\n", out);
    for (size_t i = 0; i < executable->vertex_types.count; i++) {
        const ab_type_census *type = &analysis->census.types[i];
        put_by_type(out, 2, executable->vertex_types.items[i].name, type,
                    ab_phrase_of("%s%s", type->is_fallback ? "* " : "", ab_grouped(type->cycles).text).text);
    }
    put_lines(out, analysis);
    put_kernels(out, plan);

    fputc('\n', out);
    put(out, 1, "Elapsed time on the host", in_units(total.nanoseconds, 1000, "us").text);
    for (size_t i = 0; i < executable->programs.count; i++) {
        const char *name = executable->steps.items[executable->programs.items[i]].name;
        const ab_phrase label = ab_phrase_of("Program %zu%s%.100s (%s runs)", i, *name ? " " : "", name,
                                             ab_grouped(records[i].runs).text);
        if (records[i].runs > 0)
            put(out, 2, label.text, in_units(records[i].nanoseconds, 1000, "us").text);
    }
}

char *ab_summary_text(const ab_ipu_plan *plan, const ab_records *records)
{
    ab_analysis analysis = ab_analyse(plan, records);
    ab_text text;
    FILE *out = ab_text_open(&text);
    put_target(out, plan->executable);
    put_graph(out, plan->executable, &analysis.census);
    put_memory(out, plan, &analysis.census);
    put_execution(out, &analysis);
    ab_analysis_free(&analysis);
    return ab_text_close(&text);
}
