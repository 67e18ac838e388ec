/* Tiles that are over their memory, or nearly so while the others have room. */
#include "ipu/overflow.h"
#include "profile/findings.h"
#include "profile/words.h"

#include <math.h>

static const double nearly_full = 0.85, uneven = 2;

/* "variable 'v' (600 KiB)" */
static ab_phrase part_phrase(const ab_ipu_plan *plan, const ab_ipu_allocation *part)
{
    const bool is_named =
        part->variable != AB_ABSENT && *plan->executable->variables.items[part->variable].name;
    const ab_phrase name = part->variable == AB_ABSENT ? ab_short_name(part->name)
                                                       : ab_variable_name(plan->executable, part->variable);
    return ab_phrase_of("%s%s%s (%s)", is_named ? "variable '" : "", name.text, is_named ? "'" : "",
                        ab_bytes_phrase((double)part->bytes).text);
}

/* "mostly variable 'v' (600 KiB)" */
static ab_phrase cause_phrase(const ab_ipu_plan *plan, const ab_ipu_tile *tile,
                              const ab_ipu_allocation *largest)
{
    return ab_phrase_of("%s %s", largest->bytes > tile->bytes / 2 ? "mostly" : "and its largest part is",
                        part_phrase(plan, largest).text);
}

static ab_phrase overfull_phrase(const ab_ipu_plan *plan)
{
    return ab_phrase_of("The program would not load on an IPU: %s of %s %s out of memory.",
                        ab_grouped(plan->overfull_tiles).text,
                        ab_counted((double)plan->tile_count, "tile", "tiles").text,
                        plan->overfull_tiles == 1 ? "is" : "are");
}

static void find_excess_code(ab_findings *findings, const ab_ipu_plan *plan, const ab_ipu_overflow *overflow)
{
    const size_t worst = overflow->tile;
    const ab_ipu_tile *tile = &plan->tiles[worst];
    const double code = (double)ab_ipu_code_bytes(tile), room = (double)ab_ipu_room_for_code(plan);
    AB_PUSH(findings,
            (ab_finding){.kind = "out-of-memory",
                         .severity = AB_SEVERITY_ERROR,
                         .title = ab_format("Tile %zu has %s more code than fits", worst,
                                            ab_bytes_phrase(code - room).text),
                         .detail = ab_format(
                             "%s This one has %s of code, %s of it for exchanges, and code runs only from "
                             "the first %s.",
                             overfull_phrase(plan).text, ab_bytes_phrase(code).text,
                             ab_bytes_phrase((double)tile->category_bytes[AB_MEMORY_EXCHANGE_CODE]).text,
                             ab_bytes_phrase(room).text),
                         .advice = overflow->advice,
                         .about = {AB_ABSENT, worst, AB_ABSENT},
                         .figures = {{"overBytes", code - room}, {"tiles", (double)plan->overfull_tiles}}});
}

static char *describe_excess_data(const ab_ipu_plan *plan, const ab_ipu_overflow *overflow)
{
    const ab_ipu_tile *tile = &plan->tiles[plan->fullest_tile];
    ab_text text;
    FILE *out = ab_text_open(&text);
    fprintf(out,
            "%s A tile has %s, and the mean tile needs %s. This one needs %s, of which %s is always live",
            overfull_phrase(plan).text, ab_bytes_phrase((double)plan->parameters.memory_bytes).text,
            ab_bytes_phrase(round(overflow->mean_bytes)).text, ab_bytes_phrase((double)tile->bytes).text,
            ab_bytes_phrase((double)tile->always_live_bytes).text);
    for (size_t p = 0; p < overflow->largest_count; p++)
        fprintf(out, "%s %s",
                p == 0                            ? ". The most goes to"
                : p + 1 < overflow->largest_count ? ","
                                                  : " and",
                part_phrase(plan, overflow->largest[p]).text);
    fputc('.', out);
    return ab_text_close(&text);
}

void ab_find_memory_faults(ab_findings *findings, const ab_analysis *analysis)
{
    const ab_ipu_plan *plan = analysis->plan;
    const ab_ipu_tile *tile = &plan->tiles[plan->fullest_tile];
    const ab_ipu_overflow overflow = ab_ipu_overflow_of(plan);
    const ab_ipu_allocation *largest = overflow.largest[0];
    const ab_subject about = {AB_ABSENT, plan->fullest_tile, largest->variable};
    const double bytes = (double)tile->bytes, room = (double)plan->parameters.memory_bytes;
    const double mean = overflow.mean_bytes;

    if (overflow.is_of_code) {
        find_excess_code(findings, plan, &overflow);
    } else if (plan->overfull_tiles > 0) {
        AB_PUSH(findings, (ab_finding){.kind = "out-of-memory",
                                       .severity = AB_SEVERITY_ERROR,
                                       .title = ab_format("Tile %zu is %s over, %s", about.tile,
                                                          ab_bytes_phrase(bytes - room).text,
                                                          cause_phrase(plan, tile, largest).text),
                                       .detail = describe_excess_data(plan, &overflow),
                                       .advice = overflow.advice,
                                       .about = about,
                                       .figures = {{"overBytes", bytes - room},
                                                   {"largestBytes", (double)largest->bytes},
                                                   {"meanBytes", mean},
                                                   {"tiles", (double)plan->overfull_tiles}}});
    } else if (bytes >= nearly_full * room && bytes >= uneven * mean) {
        AB_PUSH(findings,
                (ab_finding){.kind = "memory-imbalance",
                             .severity = AB_SEVERITY_WARNING,
                             .title = ab_format("Tile %zu is %.0f%% full, %s", about.tile, 100 * bytes / room,
                                                cause_phrase(plan, tile, largest).text),
                             .detail = ab_format("It holds %s of its %s, while the mean tile holds %s.",
                                                 ab_bytes_phrase(bytes).text, ab_bytes_phrase(room).text,
                                                 ab_bytes_phrase(mean).text),
                             .advice = "Spread that over more tiles before the problem grows. The model only "
                                       "estimates the size of code, so an IPU may already have no room.",
                             .about = about,
                             .figures = {{"bytes", bytes}, {"meanBytes", mean}}});
    }
}
