/* The summary has the headings and layout of Poplar's, so that people and scripts find their way in it. Its
 * figures are those that the executable and the clock give; nothing is estimated. */
#include "engine/summary.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

enum { VALUE_COLUMN = 48, HISTOGRAM_BARS = 8, BAR_WIDTH = 40 };

/* "1,234,567" */
static ab_phrase grouped(uint64_t number)
{
    return number < 1000 ? ab_phrase_of("%" PRIu64, number)
                         : ab_phrase_of("%s,%03" PRIu64, grouped(number / 1000).text, number % 1000);
}

/* `number` in units of `unit`, to one decimal: "1,330.0 MHz". */
static ab_phrase in_units(uint64_t number, uint64_t unit, const char *unit_name)
{
    const uint64_t tenths = number / unit * 10 + (number % unit * 10 + unit / 2) / unit;
    return ab_phrase_of("%s.%" PRIu64 " %s", grouped(tenths / 10).text, tenths % 10, unit_name);
}

static void put(FILE *out, int depth, const char *label, const char *value)
{
    const int used = fprintf(out, "%*s%s: ", 2 * depth, "", label);
    fprintf(out, "%*s\n", AB_MAX(VALUE_COLUMN - used, 0), value);
}

static void put_count(FILE *out, int depth, const char *label, uint64_t count)
{
    put(out, depth, label, grouped(count).text);
}

static void put_bytes(FILE *out, int depth, const char *label, uint64_t bytes)
{
    put(out, depth, label, ab_phrase_of("%s B", grouped(bytes).text).text);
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

/* What one replica holds. Sizes are in bytes. */
typedef struct census {
    uint64_t vertices, edges;
    uint64_t variables, constants, temporaries, state;
    uint64_t *tile_bytes;
    struct {
        uint64_t vertices, state;
    } * types;
} census;

static void count_variable(census *totals, const ab_variable *variable)
{
    const size_t size = abele_type_size(variable->type);
    uint64_t *category =
        variable->kind == AB_VARIABLE_TEMPORARY ? &totals->temporaries
        : variable->kind == AB_VARIABLE_CONSTANT || variable->kind == AB_VARIABLE_REPLICA_INDEX
            ? &totals->constants
            : &totals->variables;
    *category += variable->count * size;
    for (size_t i = 0; i < variable->placement_count; i++)
        totals->tile_bytes[variable->placements[i].tile] +=
            (size_t)ab_block_count(&variable->placements[i].block) * size;
}

static void count_vertex(census *totals, const ab_vertex *vertex, const ab_vertex_type *type)
{
    uint64_t state = 0;
    for (size_t i = 0; i < type->field_count; i++)
        if (type->fields[i].role == ABELE_STATE)
            state += vertex->fields[i].view.count * abele_type_size(type->fields[i].type);
        else
            totals->edges += vertex->fields[i].row_count;
    totals->vertices++;
    totals->state += state;
    totals->tile_bytes[vertex->tile] += state;
    totals->types[vertex->type].vertices++;
    totals->types[vertex->type].state += state;
}

static census take_census(const abele_executable *executable)
{
    census totals = {.tile_bytes = AB_NEW(uint64_t, ab_executable_tiles(executable))};
    totals.types = ab_alloc(executable->vertex_types.count, sizeof *totals.types);
    for (size_t i = 0; i < executable->variables.count; i++)
        count_variable(&totals, &executable->variables.items[i]);
    for (size_t i = 0; i < executable->sets.count; i++)
        for (size_t j = 0; j < executable->sets.items[i].vertex_count; j++) {
            const ab_vertex *vertex = &executable->sets.items[i].vertices[j];
            count_vertex(&totals, vertex, &executable->vertex_types.items[vertex->type]);
        }
    return totals;
}

static void put_graph(FILE *out, const abele_executable *executable, const census *totals)
{
    fputs("\nGraph:\n", out);
    put_count(out, 1, "Number of vertices", totals->vertices);
    put_count(out, 1, "Number of edges", totals->edges);
    put_count(out, 1, "Number of variables", executable->variables.count);
    put_count(out, 1, "Number of compute sets", executable->sets.count);
}

static void put_tiles(FILE *out, const abele_executable *executable, const uint64_t *tile_bytes)
{
    const size_t tiles = ab_executable_tiles(executable);
    size_t fullest = 0, overfull = 0;
    for (size_t tile = 0; tile < tiles; tile++) {
        fullest = tile_bytes[tile] > tile_bytes[fullest] ? tile : fullest;
        overfull += tile_bytes[tile] > executable->target.values[ABELE_TARGET_BYTES_PER_TILE];
    }

    const uint64_t range = tile_bytes[fullest] / HISTOGRAM_BARS + 1;
    size_t bars[HISTOGRAM_BARS] = {0};
    for (size_t tile = 0; tile < tiles; tile++)
        bars[tile_bytes[tile] / range]++;

    fputs("\n  By Tile:\n", out);
    for (size_t bar = 0; bar * range <= tile_bytes[fullest]; bar++) {
        const ab_phrase label =
            ab_phrase_of("%s to %s B", grouped(bar * range).text, grouped((bar + 1) * range - 1).text);
        fprintf(out, "    %-32s %10s%s", label.text, grouped(bars[bar]).text, bars[bar] ? " " : "");
        for (size_t i = 0; i * tiles < bars[bar] * BAR_WIDTH; i++)
            fputc('*', out);
        fputc('\n', out);
    }
    put_bytes(out, 2, ab_phrase_of("Maximum (tile %zu)", fullest).text, tile_bytes[fullest]);
    put_count(out, 2, "Tiles with more data than memory", overfull);
}

static void put_memory(FILE *out, const abele_executable *executable, const census *totals)
{
    fputs("\nMemory Usage:\n"
          "  Data of one replica, all taken to be live at once. Code, edges and exchange buffers are not "
          "counted.\n",
          out);
    put_bytes(out, 1, "Total", totals->variables + totals->constants + totals->temporaries + totals->state);
    put_bytes(out, 2, "Variables", totals->variables);
    put_bytes(out, 2, "Constants", totals->constants);
    put_bytes(out, 2, "Temporaries", totals->temporaries);
    put_bytes(out, 2, "Vertex State", totals->state);

    fprintf(out, "\n  Vertex Data (%s B):\n    By Type:\n", grouped(totals->state).text);
    for (size_t i = 0; i < executable->vertex_types.count; i++) {
        char *label = ab_format("%s (%s instances)", executable->vertex_types.items[i].name,
                                grouped(totals->types[i].vertices).text);
        put_bytes(out, 3, label, totals->types[i].state);
        free(label);
    }
    put_tiles(out, executable, totals->tile_bytes);
}

static void put_execution(FILE *out, const abele_executable *executable, const ab_run_record *records)
{
    ab_run_record total = {0};
    for (size_t i = 0; i < executable->programs.count; i++) {
        total.runs += records[i].runs;
        total.nanoseconds += records[i].nanoseconds;
    }
    fputs("\nExecution:\n", out);
    put_count(out, 1, "Programs executed", total.runs);
    put(out, 1, "Elapsed time on the host", in_units(total.nanoseconds, 1000, "us").text);
    for (size_t i = 0; i < executable->programs.count; i++) {
        const char *name = executable->steps.items[executable->programs.items[i]].name;
        const ab_phrase label = ab_phrase_of("Program %zu%s%.100s (%s runs)", i, *name ? " " : "", name,
                                             grouped(records[i].runs).text);
        if (records[i].runs > 0)
            put(out, 2, label.text, in_units(records[i].nanoseconds, 1000, "us").text);
    }
}

char *ab_summary_text(const abele_executable *executable, const ab_run_record *records)
{
    const census totals = take_census(executable);
    ab_text text;
    FILE *out = ab_text_open(&text);
    put_target(out, executable);
    put_graph(out, executable, &totals);
    put_memory(out, executable, &totals);
    put_execution(out, executable, records);
    free(totals.tile_bytes);
    free(totals.types);
    return ab_text_close(&text);
}
