/* Compute that leaves the machine idle: one tile with more than its share, few tiles at work, or few of each
 * tile's workers. Kernels are left out, since the model chooses their tiles. */
#include "profile/findings.h"
#include "profile/words.h"

/* A phase shorter than this would gain nothing from more tiles or workers, once they have to be fed. */
enum { WORTH_SPREADING_CYCLES = 10000 };

static const double uneven = 1.5, few = 0.25, mostly_idle = 0.6;

static const char *guess_caveat(const ab_ipu_phase *phase)
{
    return phase->is_fallback ? " The cycles of some of its vertices are a guess." : "";
}

static void find_imbalance(ab_findings *findings, const ab_analysis *analysis, size_t index,
                           const ab_ipu_phase *phase)
{
    const double most = (double)phase->cycles, mean = ab_phase_work(phase) / (double)phase->load_count;
    const double share = ab_share_at_stake(analysis, analysis->stage_runs[index] * (most - mean), 0.1);
    if (share == 0 || most < uneven * mean)
        return;
    const ab_ipu_load *slowest = phase->loads;
    while (slowest->cycles != phase->cycles)
        slowest++;
    AB_PUSH(findings,
            (ab_finding){
                .kind = "imbalance",
                .severity = AB_SEVERITY_WARNING,
                .title = ab_format(
                    "Tile %u does %.*f times the mean work in %s", slowest->tile, most < 10 * mean,
                    most / mean, ab_stage_phrase(analysis->plan, &analysis->plan->stages.items[index]).text),
                .detail = ab_format("It takes %s cycles, against a mean of %s over the %s tiles that take "
                                    "part, which wait for it at the next sync.%s",
                                    ab_rounded(most).text, ab_rounded(mean).text,
                                    ab_grouped(phase->load_count).text, guess_caveat(phase)),
                .advice = "Give the tiles equal parts of the work, and spread any remainder over them.",
                .share = share,
                .about = {index, slowest->tile, AB_ABSENT},
                .figures = {{"ratio", most / mean}, {"cycles", most}, {"meanCycles", mean}}});
}

static void find_idle_tiles(ab_findings *findings, const ab_analysis *analysis, size_t index,
                            const ab_ipu_phase *phase)
{
    const double used = (double)phase->load_count, tiles = (double)analysis->plan->tile_count;
    const double share = ab_share_at_stake(
        analysis, analysis->stage_runs[index] * (double)phase->cycles * (1 - used / tiles), 0.25);
    if (share == 0 || used > few * tiles || phase->cycles < WORTH_SPREADING_CYCLES)
        return;
    AB_PUSH(
        findings,
        (ab_finding){
            .kind = "idle-tiles",
            .severity = AB_SEVERITY_NOTE,
            .title = ab_format("The %s runs on %s of %s tiles",
                               ab_stage_phrase(analysis->plan, &analysis->plan->stages.items[index]).text,
                               ab_rounded(used).text, ab_rounded(tiles).text),
            .detail = ab_format("It takes %s cycles %s.%s", ab_grouped(phase->cycles).text,
                                ab_each_run_phrase(analysis->stage_runs[index]).text, guess_caveat(phase)),
            .advice = "Cut the work into more vertices, and map them and their data over more tiles. For a "
                      "grid, ask for more blocks.",
            .share = share,
            .about = {index, phase->loads->tile, AB_ABSENT},
            .figures = {{"tiles", used}, {"cycles", (double)phase->cycles}}});
}

/* Of all the sets whose workers are mostly idle. */
typedef struct idle_workers {
    double stake, largest_stake, busy_fraction;
    size_t sets, stage;
} idle_workers;

static void note_idle_workers(idle_workers *idle, const ab_analysis *analysis, size_t index,
                              const ab_ipu_phase *phase)
{
    const double fraction = phase->idle_cycles / ab_phase_work(phase);
    const double stake = analysis->stage_runs[index] * (double)phase->cycles * fraction;
    if (fraction < mostly_idle || phase->cycles < WORTH_SPREADING_CYCLES || stake == 0)
        return;
    idle->stake += stake;
    idle->sets++;
    if (stake > idle->largest_stake)
        *idle = (idle_workers){idle->stake, stake, 1 - fraction, idle->sets, index};
}

static void find_idle_workers(ab_findings *findings, const ab_analysis *analysis, const idle_workers *idle)
{
    const double share = ab_share_at_stake(analysis, idle->stake, 0.25);
    if (share == 0)
        return;
    const uint32_t workers = analysis->plan->parameters.workers;
    const ab_phrase others =
        idle->sets > 1
            ? ab_phrase_of(" and in %s", ab_counted((double)idle->sets - 1, "other set", "other sets").text)
            : (ab_phrase){""};
    AB_PUSH(findings,
            (ab_finding){
                .kind = "idle-workers",
                .severity = AB_SEVERITY_NOTE,
                .title = ab_format(
                    "The %s keeps %.1f of each tile's %u workers busy",
                    ab_stage_phrase(analysis->plan, &analysis->plan->stages.items[idle->stage]).text,
                    idle->busy_fraction * workers, workers),
                .detail = ab_format("An IPU's workers take turns, and an idle one's turns are lost. Here%s, "
                                    "that is %s cycles. The host does not lose them.",
                                    others.text, ab_rounded(idle->stake).text),
                .advice = "Give each tile a vertex for each worker, or in C++ use a MultiVertex.",
                .share = share,
                .about = {idle->stage, AB_ABSENT, AB_ABSENT},
                .figures = {{"busyWorkers", idle->busy_fraction * workers}, {"cycles", idle->stake}}});
}

void ab_find_idleness(ab_findings *findings, const ab_analysis *analysis)
{
    idle_workers idle = {0};
    for (size_t s = 0; s < analysis->plan->stages.count; s++) {
        const ab_ipu_stage *stage = &analysis->plan->stages.items[s];
        for (size_t p = 0; stage->kind == AB_STEP_EXECUTE && p < stage->phase_count; p++) {
            const ab_ipu_phase *phase = &stage->phases[p];
            if (phase->kind != AB_PHASE_COMPUTE || phase->load_count == 0)
                continue;
            find_imbalance(findings, analysis, s, phase);
            find_idle_tiles(findings, analysis, s, phase);
            note_idle_workers(&idle, analysis, s, phase);
        }
    }
    find_idle_workers(findings, analysis, &idle);
}
