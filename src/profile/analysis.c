#include "profile/analysis.h"

#include "codelet/words.h"

#include <math.h>
#include <string.h>

double ab_phase_work(const ab_ipu_phase *phase)
{
    double work = 0;
    for (size_t l = 0; l < phase->load_count; l++)
        work += (double)phase->loads[l].cycles;
    return work;
}

double ab_time_waiting(const ab_ipu_time *time)
{
    double waiting = (double)time->cycles;
    for (size_t a = 0; a < AB_ACTIVITIES; a++)
        waiting -= time->busy[a];
    return waiting;
}

/* ---- Runs ---- */

static void add_count(double *count, double more)
{
    *count = fmin(*count + more, AB_LARGEST_COUNT);
}

static void guess_node_runs(ab_analysis *self)
{
    const ab_ipu_plan *plan = self->plan;
    for (size_t p = 0; p < plan->executable->programs.count; p++)
        if (plan->programs[p] != AB_ABSENT)
            self->node_runs[plan->programs[p]]++;
    for (size_t n = plan->nodes.count; n-- > 0;) {
        const ab_ipu_node *node = &plan->nodes.items[n];
        for (size_t c = 0; c < node->child_count; c++)
            if (node->children[c] != AB_ABSENT)
                add_count(&self->node_runs[node->children[c]], self->node_runs[n] * (double)node->repeats);
    }
}

/* The way that the data took. Nodes are shared, so a node's count of runs does not say whose they were. */
typedef struct way {
    double *starts;  /* for each node: its runs that a predicate chose */
    double *chances; /* for each node: the runs of the while loops and branches whose child it is */
} way;

/* What is left of a node's runs, once those that programs, sequences and repeats account for are taken. */
static way find_way(const ab_analysis *self)
{
    const ab_ipu_plan *plan = self->plan;
    const way found = {AB_NEW(double, plan->nodes.count), AB_NEW(double, plan->nodes.count)};
    for (size_t p = 0; self->is_counted && p < plan->executable->programs.count; p++)
        if (plan->programs[p] != AB_ABSENT)
            found.starts[plan->programs[p]] -= (double)self->records->programs[p].runs;
    for (size_t n = plan->nodes.count; self->is_counted && n-- > 0;) {
        const ab_ipu_node *node = &plan->nodes.items[n];
        found.starts[n] = fmax(found.starts[n] + self->node_runs[n], 0); /* a run that fails falls short */
        for (size_t c = 0; c < node->child_count; c++) {
            if (node->children[c] == AB_ABSENT)
                continue;
            if (ab_ipu_follows_data(node))
                found.chances[node->children[c]] += self->node_runs[n];
            else
                found.starts[node->children[c]] -= self->node_runs[n] * (double)node->repeats;
        }
    }
    return found;
}

/* How often a child of a while loop or a branch runs in the mean run of that, which must have had one. */
static double frequency(const way *taken, size_t child)
{
    return child == AB_ABSENT ? 0 : taken->starts[child] / taken->chances[child];
}

static bool is_followed(const ab_analysis *self, size_t index)
{
    return self->is_counted && self->node_runs[index] > 0 &&
           ab_ipu_follows_data(&self->plan->nodes.items[index]);
}

/* How often a node runs its stages in one run. A while loop reads its predicate after each run of its
 * condition, and once more than it runs its body; of the two, one that no other node shares is exact. */
static double passes_of(const ab_analysis *self, const way *taken, size_t index)
{
    const ab_ipu_node *node = &self->plan->nodes.items[index];
    if (!is_followed(self, index) || ab_ipu_is_choice(node))
        return (double)node->repeats;
    const size_t condition = node->children[0], body = node->children[1];
    return condition != AB_ABSENT &&
                   (body == AB_ABSENT || taken->chances[condition] == self->node_runs[index])
               ? frequency(taken, condition)
               : 1 + frequency(taken, body);
}

static double cycles_of_children(const ab_analysis *self, const way *taken, size_t index)
{
    const ab_ipu_node *node = &self->plan->nodes.items[index];
    double cycles = 0;
    for (size_t c = 0; c < node->child_count; c++) {
        const double child = node->children[c] == AB_ABSENT ? 0 : self->node_cycles[node->children[c]];
        if (is_followed(self, index))
            cycles += child * frequency(taken, node->children[c]);
        else
            cycles = ab_ipu_is_choice(node) ? fmax(cycles, child) : cycles + child * (double)node->repeats;
    }
    return cycles;
}

static void weigh_nodes(ab_analysis *self, const way *taken)
{
    const ab_ipu_plan *plan = self->plan;
    for (size_t n = 0; n < plan->nodes.count; n++) {
        const ab_ipu_node *node = &plan->nodes.items[n];
        const double passes = passes_of(self, taken, n);
        double cycles = cycles_of_children(self, taken, n);
        for (size_t s = 0; s < node->stage_count; s++) {
            add_count(&self->stage_runs[node->stages[s]], round(self->node_runs[n] * passes));
            cycles += passes * (double)plan->stages.items[node->stages[s]].cycles;
        }
        add_count(&self->node_cycles[n], cycles);
    }
    for (size_t s = 0; s < plan->stages.count; s++)
        self->serial_cycles += ab_stage_total(self, s);
}

/* ---- Time ---- */

static ab_ipu_time mean_of(ab_ipu_time total, uint64_t runs)
{
    total.cycles /= runs;
    total.idle_workers /= (double)runs;
    for (size_t a = 0; a < AB_ACTIVITIES; a++)
        total.busy[a] /= (double)runs;
    return total;
}

static void time_programs(ab_analysis *self)
{
    for (size_t p = 0; p < self->plan->executable->programs.count; p++) {
        const ab_run_record record =
            self->is_counted ? self->records->programs[p] : (ab_run_record){.runs = 1};
        const bool is_replayed = self->is_counted && self->records->is_replayed && record.runs > 0;
        self->program_runs[p] = (double)record.runs;
        self->program_times[p] =
            is_replayed ? mean_of(record.modelled, record.runs) : ab_ipu_estimate(self->plan, p);
        ab_ipu_time_add(&self->time, is_replayed ? &record.modelled : &self->program_times[p],
                        is_replayed ? 1 : record.runs);
    }
}

/* The time of all runs, by the way that they took instead of the estimate's guess. */
static ab_ipu_time time_way(const ab_analysis *self, const way *taken)
{
    const ab_ipu_plan *plan = self->plan;
    uint64_t *starts = AB_NEW(uint64_t, plan->nodes.count);
    for (size_t n = 0; n < plan->nodes.count; n++)
        starts[n] = (uint64_t)taken->starts[n];
    for (size_t p = 0; p < plan->executable->programs.count; p++)
        if (plan->programs[p] != AB_ABSENT)
            starts[plan->programs[p]] += self->records->programs[p].runs;
    ab_ipu_time time = ab_ipu_estimate_counted(plan, starts);
    free(starts);

    /* That has each while loop's first reading of its predicate. In the others, too, all tiles only wait. */
    for (size_t n = 0; n < plan->nodes.count; n++) {
        const ab_ipu_node *node = &plan->nodes.items[n];
        if (is_followed(self, n))
            ab_ipu_time_add(&time, &(ab_ipu_time){.cycles = plan->stages.items[*node->stages].cycles},
                            (uint64_t)round(self->node_runs[n] * fmax(passes_of(self, taken, n) - 1, 0)));
    }
    return time;
}

/* A step that is in several stages gives each a part of its time, by how often they ran. */
static void share_host_time(ab_analysis *self)
{
    const ab_ipu_plan *plan = self->plan;
    const ab_timings *timings = self->records->timings;
    double *step_runs = AB_NEW(double, plan->executable->steps.count);
    for (size_t s = 0; s < plan->stages.count; s++)
        for (size_t i = 0; i < plan->stages.items[s].step_count; i++)
            step_runs[plan->stages.items[s].steps[i]] += self->stage_runs[s];

    for (size_t s = 0; s < plan->stages.count; s++) {
        const ab_ipu_stage *stage = &plan->stages.items[s];
        double *total = &self->stage_nanoseconds[s];
        *total = -1;
        for (size_t i = 0; timings && self->stage_runs[s] > 0 && i < stage->step_count; i++) {
            const ab_timing *timing = &timings->steps[stage->steps[i]];
            if (timing->is_measured)
                *total =
                    fmax(*total, 0) + timing->nanoseconds * self->stage_runs[s] / step_runs[stage->steps[i]];
        }
    }
    free(step_runs);
}

/* ---- The census ---- */

static void count_vertex(ab_census *census, const ab_ipu_plan *plan, const ab_vertex *vertex,
                         ab_vertex_count count, double runs)
{
    const ab_vertex_type *type = &plan->executable->vertex_types.items[vertex->type];
    for (size_t i = 0; i < type->field_count; i++)
        if (type->fields[i].role == ABELE_STATE)
            census->field_bytes += vertex->fields[i].view.count * abele_type_size(type->fields[i].type);
        else
            census->edges += vertex->fields[i].row_count;
    const uint64_t state_bytes = ab_ipu_vertex_state_bytes(plan, vertex);
    const uint64_t cycles = ab_vertex_cycles(vertex, count);
    census->vertices++;
    census->state_bytes += state_bytes;

    ab_type_census *of_type = &census->types[vertex->type];
    of_type->vertices++;
    of_type->state_bytes += state_bytes;
    of_type->cycles += cycles;
    of_type->total_cycles += (double)cycles * runs;
    of_type->is_fallback |= ab_is_guess(vertex, count);
    of_type->uses_estimates |= ab_uses_estimate(vertex, count);
    of_type->count_kind = of_type->count_kind == AB_COUNT_GUESSED ? AB_COUNT_GUESSED : count.kind;
    if (vertex->has_estimate && count.kind > AB_COUNT_GUESSED) {
        of_type->estimated_cycles += (double)vertex->estimate.cycles * runs;
        of_type->counted_cycles += count.cycles * runs;
    }
}

static void count_set(ab_analysis *self, const ab_compute_set *set, double runs)
{
    const ab_set_count *counted = ab_count_set(self->plan->vertex_counts, set);
    for (size_t v = 0; v < set->vertex_count; v++)
        count_vertex(&self->census, self->plan, &set->vertices[v], counted->vertices[v], runs);
    for (size_t i = 0; i < counted->types.count; i++) {
        const ab_type_lines *at = &counted->types.items[i];
        ab_type_census *type = &self->census.types[at->type];
        const ab_worker_code *code = ab_code_of_type(self->plan->vertex_counts, at->type);
        for (size_t line = type->lines.count; line < code->lines.count; line++)
            AB_APPEND(&self->arena, &type->lines, (ab_line_census){code->lines.items[line], 0});
        for (size_t line = 0; line < code->lines.count; line++)
            type->lines.items[line].cycles += at->cycles[line] * runs;
    }
}

static int compare_lines(const void *left, const void *right)
{
    const ab_line_census *a = left, *b = right;
    if (a->cycles != b->cycles)
        return AB_COMPARE(b->cycles, a->cycles);
    return a->line.number != b->line.number ? AB_COMPARE(a->line.number, b->line.number)
                                            : strcmp(a->line.file, b->line.file);
}

static void take_census(ab_analysis *self)
{
    const ab_ipu_plan *plan = self->plan;
    ab_census *census = &self->census;
    census->types = AB_ARENA_NEW(&self->arena, ab_type_census, plan->executable->vertex_types.count);
    for (size_t s = 0; s < plan->stages.count; s++) {
        const ab_ipu_stage *stage = &plan->stages.items[s];
        census->copy_groups += stage->kind == AB_STEP_COPY;
        for (size_t p = 0; p < stage->phase_count; p++)
            census->exchanges += stage->phases[p].kind == AB_PHASE_EXCHANGE;
        const ab_compute_set *set = ab_stage_set(plan, stage);
        if (set)
            count_set(self, set, self->stage_runs[s]);
    }
    for (size_t t = 0; t < plan->executable->vertex_types.count; t++) {
        ab_type_census *type = &census->types[t];
        AB_SORT(type->lines.items, type->lines.count, compare_lines);
        while (type->lines.count && type->lines.items[type->lines.count - 1].cycles < 0.5)
            type->lines.count--;
    }
}

ab_analysis ab_analyse(const ab_ipu_plan *plan, const ab_records *records)
{
    const size_t programs = plan->executable->programs.count;
    ab_analysis self = {.plan = plan, .records = records};
    self.program_runs = AB_ARENA_NEW(&self.arena, double, programs);
    self.program_times = AB_ARENA_NEW(&self.arena, ab_ipu_time, programs);
    self.node_runs = AB_ARENA_NEW(&self.arena, double, plan->nodes.count);
    self.node_cycles = AB_ARENA_NEW(&self.arena, double, plan->nodes.count);
    self.stage_runs = AB_ARENA_NEW(&self.arena, double, plan->stages.count);
    self.stage_nanoseconds = AB_ARENA_NEW(&self.arena, double, plan->stages.count);

    for (size_t p = 0; records->programs && p < programs; p++)
        self.is_counted |= records->programs[p].runs > 0;
    for (size_t n = 0; self.is_counted && n < plan->nodes.count; n++)
        self.node_runs[n] = (double)records->node_runs[n];
    if (!self.is_counted)
        guess_node_runs(&self);
    const way taken = find_way(&self);
    weigh_nodes(&self, &taken);
    time_programs(&self);
    if (self.is_counted && self.time.has_guessed_flow)
        self.time = time_way(&self, &taken);
    free(taken.starts);
    free(taken.chances);
    share_host_time(&self);
    take_census(&self);
    return self;
}

void ab_analysis_free(ab_analysis *analysis)
{
    ab_arena_free(&analysis->arena);
}
