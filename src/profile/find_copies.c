/* Data that moves badly: copies that cannot merge, rearrangement in crumbs, one tile in every transfer, and
 * waiting for the host. */
#include "profile/findings.h"
#include "profile/words.h"

#include <math.h>

/* Two or three waves are how halos get their corners. Pieces of 8 bytes are one load and one store each. */
enum { LEAST_EXCHANGES = 4, CRUMB_BYTES = 8, HOTSPOT_RATIO = 8, LEAST_TRANSFERS = 16 };

/* Below this, most of a copy's time is its launch. */
enum { LEAST_REARRANGING_CYCLES = 1000 };

/* ---- Copies that are split ---- */

/* Adjacent groups of copies, each of which was ended by a hazard. */
typedef struct chain {
    size_t length;
    const size_t *stages;
    double runs;
} chain;

static void judge_chain(ab_findings *findings, const ab_analysis *analysis, const chain *at)
{
    const ab_ipu_plan *plan = analysis->plan;
    double copies = 0, exchanges = 0, cycles = 0, longest = 0;
    size_t counts[AB_HAZARD_WRITES_WRITTEN + 1] = {0}, example = at->stages[0];
    for (size_t s = 0; s < at->length; s++) {
        const ab_ipu_stage *stage = &plan->stages.items[at->stages[s]];
        copies += (double)stage->step_count;
        cycles += (double)stage->cycles;
        longest = fmax(longest, (double)stage->cycles);
        counts[stage->split.hazard] += s + 1 < at->length;
        for (size_t p = 0; p < stage->phase_count; p++)
            exchanges += stage->phases[p].kind == AB_PHASE_EXCHANGE;
    }
    const double share = ab_share_at_stake(analysis, at->runs * (cycles - longest), 0.05);
    if (exchanges < (double)LEAST_EXCHANGES || share == 0)
        return;

    for (size_t s = 1; s + 1 < at->length; s++) /* the first of the commonest kind */
        if (counts[plan->stages.items[at->stages[s]].split.hazard] >
            counts[plan->stages.items[example].split.hazard])
            example = at->stages[s];
    const ab_ipu_split *split = &plan->stages.items[example].split;
    const ab_split_words words = ab_split_words_of(plan->executable, split);
    const ab_phrase which =
        counts[split->hazard] == at->length - 1
            ? (ab_phrase){""}
            : ab_phrase_of(", %s of them because a copy %s what an earlier one %s",
                           ab_grouped(counts[split->hazard]).text, words.later_does, words.earlier_does);
    AB_PUSH(findings,
            (ab_finding){
                .kind = "split-copies",
                .severity = AB_SEVERITY_WARNING,
                .title =
                    ab_format("These %s copies need %s exchanges, because the copy %s %s what the copy %s %s",
                              ab_rounded(copies).text, ab_rounded(exchanges).text, words.later.text,
                              words.later_does, words.earlier.text, words.earlier_does),
                .detail = ab_format(
                    "Adjacent copies share one exchange until one must wait for another, as those two "
                    "must over %s. That happens %s here%s. The exchanges "
                    "take %s cycles %s, and the longest alone takes %s.",
                    words.element.text, ab_counted((double)at->length - 1, "time", "times").text, which.text,
                    ab_rounded(cycles).text, ab_each_run_phrase(at->runs).text, ab_rounded(longest).text),
                .advice =
                    "If the copies were not meant to overlap, check their slices. If they were, put them in "
                    "waves, so that no copy depends on another of its wave: each wave is one exchange.",
                .share = share,
                .about = {example, AB_ABSENT, split->element.variable},
                .figures = {
                    {"copies", copies}, {"exchanges", exchanges}, {"cycles", cycles}, {"runs", at->runs}}});
}

/* A stage is shared by all places that have its copies, so its split may be of another place's. */
static bool is_split_from(const ab_ipu_plan *plan, size_t first, size_t next)
{
    const ab_ipu_split *split = &plan->stages.items[first].split;
    return split->hazard != AB_HAZARD_NONE && split->later == *plan->stages.items[next].steps;
}

static void find_split_copies(ab_findings *findings, const ab_analysis *analysis)
{
    const ab_ipu_plan *plan = analysis->plan;
    AB_ARRAY(chain) chains = {0};
    ab_table numbers = {0};
    for (size_t n = 0; n < plan->nodes.count; n++) {
        const ab_ipu_node *node = &plan->nodes.items[n];
        for (size_t first = 0, end = 1; first < node->stage_count; first = end++) {
            while (end < node->stage_count && is_split_from(plan, node->stages[end - 1], node->stages[end]))
                end++;
            if (end - first < LEAST_EXCHANGES)
                continue;
            size_t *number = ab_table_slot(&numbers, node->stages + first, (end - first) * sizeof(size_t));
            if (*number == AB_ABSENT) {
                *number = chains.count;
                AB_PUSH(&chains, (chain){end - first, node->stages + first, 0});
            }
            chains.items[*number].runs += analysis->node_runs[n] * (double)node->repeats;
        }
    }
    for (size_t c = 0; c < chains.count; c++)
        judge_chain(findings, analysis, &chains.items[c]);
    ab_table_free(&numbers);
    free(chains.items);
}

/* ---- Rearrangement ---- */

/* The contiguous pieces that a copy within a tile is made of. */
static double piece_count(const ab_block *block)
{
    int64_t length = 1;
    for (uint32_t d = 0; d < block->rank; d++)
        if (block->axes[d].stride == 1 && block->axes[d].place_stride == 1)
            length = block->axes[d].extent;
    return (double)ab_block_count(block) / (double)length;
}

/* A halo's columns are crumbs too, but no layout avoids those. They are a small part of their variables. */
static bool moves_much_of_its_sources(const abele_executable *executable, const ab_ipu_stage *stage)
{
    double moved = 0, held = 0;
    ab_table sources = {0};
    for (size_t s = 0; s < stage->step_count; s++) {
        const ab_step *copy = &executable->steps.items[stage->steps[s]];
        moved += (double)copy->views->count;
        for (size_t m = 0; m < copy->move_count; m++) {
            const uint32_t source = copy->moves[m].source.variable;
            size_t *seen = ab_table_slot(&sources, &source, sizeof source);
            held += *seen == AB_ABSENT ? (double)executable->variables.items[source].count : 0;
            *seen = 1;
        }
    }
    ab_table_free(&sources);
    return moved >= held / 4;
}

static void find_rearrangement(ab_findings *findings, const ab_analysis *analysis, size_t index)
{
    const ab_ipu_stage *stage = &analysis->plan->stages.items[index];
    double cycles = 0, bytes = 0, pieces = 0;
    for (const ab_ipu_phase *phase = stage->phases; phase < stage->phases + stage->phase_count; phase++) {
        cycles += phase->kind == AB_PHASE_COPY ? (double)phase->cycles : 0;
        for (size_t c = 0; c < phase->copy_count; c++) {
            const ab_block *block = &phase->copies[c].move.source;
            bytes += (double)ab_block_count(block) * (double)phase->copies[c].element_bytes;
            pieces += piece_count(block);
        }
    }
    const double share = ab_share_at_stake(analysis, analysis->stage_runs[index] * cycles, 0.25);
    if (share == 0 || pieces == 0 || bytes > (double)CRUMB_BYTES * pieces ||
        cycles < (double)LEAST_REARRANGING_CYCLES ||
        !moves_much_of_its_sources(analysis->plan->executable, stage))
        return;
    AB_PUSH(
        findings,
        (ab_finding){
            .kind = "rearrangement",
            .severity = AB_SEVERITY_WARNING,
            .title =
                ab_format("The %s moves its data %s at a time", ab_stage_phrase(analysis->plan, stage).text,
                          ab_bytes_phrase(round(bytes / pieces)).text),
            .detail = ab_format("Its two sides are laid out differently, so tiles rearrange %s in %s "
                                "pieces, which takes %s cycles %s.",
                                ab_bytes_phrase(bytes).text, ab_rounded(pieces).text, ab_rounded(cycles).text,
                                ab_each_run_phrase(analysis->stage_runs[index]).text),
            .advice = "Give both sides the same innermost dimension, or rearrange once, outside the loop.",
            .share = share,
            .about = {index, AB_ABSENT, AB_ABSENT},
            .figures = {{"bytes", bytes}, {"pieces", pieces}, {"cycles", cycles}}});
}

/* ---- Hotspots ---- */

static uint64_t busier_way(const ab_exchange_tile *tile)
{
    return AB_MAX(tile->words_sent, tile->words_received);
}

static void find_hotspot(ab_findings *findings, const ab_analysis *analysis, size_t index,
                         const ab_ipu_phase *phase)
{
    const size_t tiles = phase->schedule.tiles.count;
    if (tiles == 0)
        return;
    const ab_exchange_tile *busiest = phase->schedule.tiles.items;
    double mean = 0;
    for (size_t t = 0; t < tiles; t++) {
        const ab_exchange_tile *tile = &phase->schedule.tiles.items[t];
        busiest = busier_way(tile) > busier_way(busiest) ? tile : busiest;
        mean += (double)busier_way(tile) * AB_WORD_BYTES / (double)tiles;
    }
    const double most = (double)busier_way(busiest) * AB_WORD_BYTES;
    const double share = ab_share_at_stake(
        analysis, analysis->stage_runs[index] * (double)phase->schedule.busiest_cycles * (1 - mean / most),
        0.15);
    if (share == 0 || most < (double)HOTSPOT_RATIO * mean)
        return;
    const bool is_sender = busiest->words_sent >= busiest->words_received;
    AB_PUSH(
        findings,
        (ab_finding){
            .kind = "exchange-hotspot",
            .severity = AB_SEVERITY_WARNING,
            .title = ab_format("Tile %u %s %s times the mean in the exchange of the %s", busiest->tile,
                               is_sender ? "sends" : "receives", ab_rounded(most / mean).text,
                               ab_stage_phrase(analysis->plan, &analysis->plan->stages.items[index]).text),
            .detail = ab_format("It moves %s, against a mean of %s over the %s tiles that take part. A "
                                "tile has one port each way, so they all wait %s cycles for it.",
                                ab_bytes_phrase(most).text, ab_bytes_phrase(round(mean)).text,
                                ab_grouped(tiles).text, ab_grouped(phase->cycles).text),
            .advice = is_sender ? "Map the source over more tiles."
                                : "Map the destination over more tiles, or combine the data in stages.",
            .share = share,
            .about = {index, busiest->tile, AB_ABSENT},
            .figures = {{"bytes", most}, {"meanBytes", mean}, {"cycles", (double)phase->cycles}}});
}

/* ---- The host ---- */

static void find_host_waits(ab_findings *findings, const ab_analysis *analysis)
{
    const ab_ipu_plan *plan = analysis->plan;
    double cycles = 0, bytes = 0, transfers = 0, programs = 0;
    size_t worst = AB_ABSENT;
    for (size_t p = 0; p < plan->executable->programs.count; p++)
        programs += analysis->program_runs[p];
    for (size_t s = 0; s < plan->stages.count; s++) {
        const ab_ipu_stage *stage = &plan->stages.items[s];
        if (stage->phase_count == 0 || stage->phases->kind != AB_PHASE_HOST ||
            analysis->stage_runs[s] < (double)LEAST_TRANSFERS * programs)
            continue;
        transfers += analysis->stage_runs[s];
        cycles += ab_stage_total(analysis, s);
        bytes += analysis->stage_runs[s] * (double)stage->phases->bytes;
        worst =
            worst == AB_ABSENT || ab_stage_total(analysis, s) > ab_stage_total(analysis, worst) ? s : worst;
    }
    /* If the clock ran for less than the sum of the steps, transfers already overlap other work. */
    const double share = ab_share_at_stake(analysis, cycles, 0.5);
    if (share == 0 ||
        (!analysis->time.has_guessed_flow && (double)analysis->time.cycles < 0.9 * analysis->serial_cycles))
        return;
    AB_PUSH(findings,
            (ab_finding){
                .kind = "host-io",
                .severity = AB_SEVERITY_NOTE,
                .title = ab_format("Tiles wait for the host inside a loop, most of all in the %s",
                                   ab_stage_phrase(plan, &plan->stages.items[worst]).text),
                .detail = ab_format("There are %s transfers of %s on average, and they take %s cycles.",
                                    ab_rounded(transfers).text,
                                    ab_bytes_phrase(round(bytes / transfers)).text, ab_rounded(cycles).text),
                .advice =
                    "Make fewer and larger transfers, or give them to IO tiles so that they overlap compute.",
                .share = share,
                .about = {worst, AB_ABSENT, AB_ABSENT},
                .figures = {{"transfers", transfers}, {"bytes", bytes}, {"cycles", cycles}}});
}

void ab_find_copy_faults(ab_findings *findings, const ab_analysis *analysis)
{
    find_split_copies(findings, analysis);
    find_host_waits(findings, analysis);
    for (size_t s = 0; s < analysis->plan->stages.count; s++) {
        const ab_ipu_stage *stage = &analysis->plan->stages.items[s];
        if (stage->kind == AB_STEP_COPY)
            find_rearrangement(findings, analysis, s);
        for (size_t p = 0; stage->kind != AB_STEP_KERNEL && p < stage->phase_count; p++)
            find_hotspot(findings, analysis, s, &stage->phases[p]);
    }
}
