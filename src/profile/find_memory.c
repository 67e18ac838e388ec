/* Tiles that are over their memory, or nearly so while the others have room. */
#include "profile/findings.h"
#include "profile/words.h"

static const double nearly_full = 0.85, uneven = 2;

static const ab_ipu_allocation *largest_on(const ab_ipu_plan *plan, const ab_ipu_tile *tile)
{
    const ab_ipu_allocation *largest = &plan->allocations.items[tile->allocations[0]]; /* there is a stack */
    for (size_t a = 1; a < tile->allocation_count; a++)
        if (plan->allocations.items[tile->allocations[a]].bytes > largest->bytes)
            largest = &plan->allocations.items[tile->allocations[a]];
    return largest;
}

/* "mostly variable 'v' (600 KiB)" */
static ab_phrase cause_phrase(const ab_ipu_plan *plan, const ab_ipu_tile *tile,
                              const ab_ipu_allocation *largest)
{
    const bool is_named =
        largest->variable != AB_ABSENT && *plan->executable->variables.items[largest->variable].name;
    const ab_phrase name = largest->variable == AB_ABSENT
                               ? ab_short_name(largest->name)
                               : ab_variable_name(plan->executable, largest->variable);
    return ab_phrase_of("%s %s%s%s (%s)",
                        largest->bytes > tile->bytes / 2 ? "mostly" : "and its largest part is",
                        is_named ? "variable '" : "", name.text, is_named ? "'" : "",
                        ab_bytes_phrase((double)largest->bytes).text);
}

static void find_excess_code(ab_findings *findings, const ab_ipu_plan *plan, char *detail)
{
    size_t worst = 0;
    for (size_t t = 0; t < plan->tile_count; t++)
        worst = ab_ipu_code_bytes(&plan->tiles[t]) > ab_ipu_code_bytes(&plan->tiles[worst]) ? t : worst;
    const double over = (double)(ab_ipu_code_bytes(&plan->tiles[worst]) - ab_ipu_room_for_code(plan));
    AB_PUSH(findings,
            (ab_finding){
                .kind = "out-of-memory",
                .severity = AB_SEVERITY_ERROR,
                .title = ab_format("Tile %zu has %s more code than fits", worst, ab_bytes_phrase(over).text),
                .detail = detail,
                .advice = "The program would not load on an IPU.",
                .about = {AB_ABSENT, worst, AB_ABSENT},
                .figures = {{"overBytes", over}, {"tiles", (double)plan->overfull_tiles}}});
}

void ab_find_memory_faults(ab_findings *findings, const ab_analysis *analysis)
{
    const ab_ipu_plan *plan = analysis->plan;
    const ab_ipu_tile *tile = &plan->tiles[plan->fullest_tile];
    const ab_ipu_allocation *largest = largest_on(plan, tile);
    const ab_subject about = {AB_ABSENT, plan->fullest_tile, largest->variable};
    const double bytes = (double)tile->bytes, room = (double)plan->parameters.memory_bytes;
    double mean = 0;
    for (size_t t = 0; t < plan->tile_count; t++)
        mean += (double)plan->tiles[t].bytes / (double)plan->tile_count;

    if (plan->overfull_tiles > 0) {
        char *overflow = ab_ipu_plan_describe_overflow(plan), *detail = ab_format("%s.", overflow);
        free(overflow);
        if (bytes <= room) {
            find_excess_code(findings, plan, detail);
            return;
        }
        AB_PUSH(
            findings,
            (ab_finding){
                .kind = "out-of-memory",
                .severity = AB_SEVERITY_ERROR,
                .title = ab_format("Tile %zu is %s over, %s", about.tile, ab_bytes_phrase(bytes - room).text,
                                   cause_phrase(plan, tile, largest).text),
                .detail = detail,
                .advice = mean <= room ? "The program would not load on an IPU, but the tiles have room "
                                         "for it between them, so a more even mapping may do."
                                       : "The program would not load on an IPU, and no mapping can help: it "
                                         "needs more tiles, or less data on them at one time.",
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
