/* Programs, their tree, and its steps. */
#include "executable/footprint.h"
#include "profile/writer.h"

static json_t *nanoseconds_json(bool is_measured, double nanoseconds)
{
    return is_measured ? ab_count(nanoseconds) : json_null();
}

/* ---- Steps ---- */

static json_t *loads_json(ab_writer *self, const ab_ipu_phase *phase, size_t weight)
{
    for (size_t l = 0; l < phase->load_count; l++)
        ab_series_put(&self->series, phase->loads[l].tile, phase->loads[l].cycles);
    return ab_index(ab_series_end(&self->series, weight));
}

static json_t *exchanged_json(ab_writer *self, const ab_ipu_phase *phase, bool is_sent, size_t weight)
{
    if (phase->kind != AB_PHASE_EXCHANGE)
        return json_null();
    for (size_t t = 0; t < phase->schedule.tiles.count; t++) {
        const ab_exchange_tile *tile = &phase->schedule.tiles.items[t];
        ab_series_put(&self->series, tile->tile,
                      (is_sent ? tile->words_sent : tile->words_received) * AB_WORD_BYTES);
    }
    return ab_index(ab_series_end(&self->series, weight));
}

static json_t *phase_json(ab_writer *self, const ab_ipu_phase *phase, size_t weight)
{
    json_t *load = loads_json(self, phase, weight);
    json_t *sent = exchanged_json(self, phase, true, weight);
    json_t *received = exchanged_json(self, phase, false, weight);
    const double mean =
        phase->load_count ? ab_phase_work(phase) / (double)phase->load_count : (double)phase->cycles;
    return AB_OBJECT(
        {"kind", json_string(ab_ipu_phase_name(phase->kind))},
        {"syncCycles", ab_count((double)phase->sync_cycles)}, {"cycles", ab_count((double)phase->cycles)},
        {"meanCycles", ab_count(mean)}, {"tiles", ab_index(phase->load_count)},
        {"bytes", ab_count((double)phase->bytes)}, {"global", json_boolean(phase->is_global)},
        {"guessed", json_boolean(phase->is_fallback)}, {"load", load}, {"sent", sent}, {"received", received},
        {"exchange", ab_index(ab_number_exchange(self, &phase->schedule, weight))});
}

static json_t *split_json(const ab_writer *self, const ab_ipu_split *split)
{
    if (split->hazard == AB_HAZARD_NONE)
        return json_null();
    const ab_split_words words = ab_split_words_of(self->plan->executable, split);
    char *sentence = ab_format("The next copy, %s, %s %s, which the copy %s %s.", words.later.text,
                               words.later_does, words.element.text, words.earlier.text, words.earlier_does);
    json_t *text = ab_json_text(sentence);
    free(sentence);
    return text;
}

/* `last_users` has, for each vertex type, the last set that listed it. */
static json_t *types_json(const ab_compute_set *set, const ab_compute_set **last_users)
{
    json_t *types = json_array();
    for (size_t v = 0; set && v < set->vertex_count; v++)
        if (last_users[set->vertices[v].type] != set) {
            last_users[set->vertices[v].type] = set;
            ab_append_count(types, set->vertices[v].type);
        }
    for (size_t t = 0; t < json_array_size(types); t++)
        last_users[ab_item_count(types, t)] = NULL;
    return types;
}

enum { MOST_VARIABLES_OF_STEP = 16 };

typedef struct variable_list {
    const size_t *numbers;
    json_t *listed;
} variable_list;

static bool list_variable(void *context, const ab_block *block, ab_use use)
{
    const variable_list *self = context;
    const size_t number = self->numbers[block->variable];
    bool is_new = number != AB_ABSENT && use != AB_USE_DISCARD;
    for (size_t v = 0; v < json_array_size(self->listed) && is_new; v++)
        is_new = ab_item_count(self->listed, v) != number;
    if (is_new)
        ab_append_count(self->listed, (double)number);
    return json_array_size(self->listed) < MOST_VARIABLES_OF_STEP;
}

static json_t *touched_json(const ab_writer *self, const ab_ipu_stage *stage)
{
    const abele_executable *executable = self->plan->executable;
    variable_list list = {self->variable_numbers, json_array()};
    for (size_t s = 0; s < stage->step_count; s++)
        if (!ab_step_footprint(executable, &executable->steps.items[stage->steps[s]], list_variable, &list))
            break;
    return list.listed;
}

static json_t *step_json(ab_writer *self, size_t index, size_t weight, const ab_compute_set **last_users)
{
    const ab_ipu_stage *stage = &self->plan->stages.items[index];
    json_t *phases = json_array();
    for (size_t p = 0; p < stage->phase_count; p++)
        if (stage->phases[p].kind != AB_PHASE_PRELOAD)
            json_array_append_new(phases, phase_json(self, &stage->phases[p], weight));
    const double nanoseconds = self->analysis->stage_nanoseconds[index];
    return AB_OBJECT({"kind", json_string(ab_step_kind_name(stage->kind))},
                     {"name", ab_name(ab_stage_name(self->plan, stage).text)},
                     {"described", json_boolean(stage->kind == AB_STEP_COPY && !*stage->name)},
                     {"merged", ab_index(stage->step_count)},
                     {"runs", ab_count(self->analysis->stage_runs[index])},
                     {"cycles", ab_count((double)stage->cycles)},
                     {"hostNs", nanoseconds_json(nanoseconds >= 0, nanoseconds)},
                     {"split", split_json(self, &stage->split)},
                     {"vertexTypes", types_json(ab_stage_set(self->plan, stage), last_users)},
                     {"variables", touched_json(self, stage)}, {"phases", phases});
}

static json_t *steps_json(ab_writer *self)
{
    const size_t count = self->plan->stages.count;
    double *cycles = AB_NEW(double, count);
    for (size_t s = 0; s < count; s++)
        cycles[s] = ab_stage_total(self->analysis, s);
    size_t *favoured = ab_keep_largest(count, cycles, AB_FAVOURED_COUNT);
    const ab_compute_set **last_users =
        AB_NEW(const ab_compute_set *, self->plan->executable->vertex_types.count);

    json_t *steps = json_array();
    for (size_t s = 0; s < count; s++)
        if (self->step_numbers[s] != AB_ABSENT)
            json_array_append_new(
                steps, step_json(self, s, favoured[s] == AB_ABSENT ? 1 : AB_FAVOURED_WEIGHT, last_users));
    free(last_users);
    free(favoured);
    free(cycles);
    return steps;
}

static const char *basis_of(const ab_type_census *type)
{
    static const char *const names[] = {[AB_COUNT_NONE] = "sizes",
                                        [AB_COUNT_GUESSED] = "code",
                                        [AB_COUNT_EXACT] = "code",
                                        [AB_COUNT_METERED] = "run"};
    return type->uses_estimates ? "estimate" : names[type->count_kind];
}

static json_t *lines_json(const ab_type_census *type)
{
    enum { MOST_LINES = 40 };
    json_t *lines = json_array();
    for (size_t i = 0; i < AB_MIN(type->lines.count, MOST_LINES); i++) {
        const ab_line_census *at = &type->lines.items[i];
        json_array_append_new(lines,
                              AB_OBJECT({"file", ab_name(at->line.file)}, {"line", ab_index(at->line.number)},
                                        {"cycles", ab_count(at->cycles)}));
    }
    return lines;
}

static json_t *vertex_types_json(const ab_writer *self)
{
    const ab_timings *timings = self->analysis->records->timings;
    json_t *types = json_array();
    for (size_t t = 0; t < self->plan->executable->vertex_types.count; t++) {
        const ab_type_census *type = &self->analysis->census.types[t];
        const ab_timing timing = timings ? timings->vertex_types[t] : (ab_timing){0};
        json_array_append_new(
            types,
            AB_OBJECT({"name", ab_name(self->plan->executable->vertex_types.items[t].name)},
                      {"vertices", ab_index(type->vertices)},
                      {"stateBytes", ab_count((double)type->state_bytes)},
                      {"cycles", ab_count(type->total_cycles)}, {"guessed", json_boolean(type->is_fallback)},
                      {"basis", json_string(basis_of(type))}, {"lines", lines_json(type)},
                      {"hostNs", nanoseconds_json(timing.is_measured, timing.nanoseconds)}));
    }
    return types;
}

/* ---- The tree ---- */

/* The nodes nearest to the programs stay. Returns the number of each, or AB_ABSENT. */
static size_t *number_nodes(const ab_writer *self)
{
    const ab_ipu_plan *plan = self->plan;
    double *heights =
        AB_NEW(double, plan->nodes.count); /* 0 until a parent is seen, and then less deep down */
    for (size_t p = 0; p < plan->executable->programs.count; p++)
        if (plan->programs[p] != AB_ABSENT)
            heights[plan->programs[p]] = (double)plan->nodes.count;
    for (size_t n = plan->nodes.count; n-- > 0;)
        for (size_t c = 0; c < plan->nodes.items[n].child_count; c++) {
            const size_t child = plan->nodes.items[n].children[c];
            if (child != AB_ABSENT)
                heights[child] = AB_MAX(heights[child], heights[n] - 1);
        }
    size_t *numbers = ab_keep_largest(plan->nodes.count, heights, self->budget.nodes);
    free(heights);
    return numbers;
}

/* The first `allowance` entries that stay. Where places matter, the others are null. */
static json_t *entries_json(size_t count, const size_t *entries, const size_t *numbers, bool keeps_places,
                            size_t allowance, size_t *omitted)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        const size_t number = entries[i] == AB_ABSENT ? AB_ABSENT : numbers[entries[i]];
        const bool has_room = json_array_size(list) < allowance;
        if (has_room && (number != AB_ABSENT || keeps_places))
            json_array_append_new(list, ab_index(number));
        *omitted += entries[i] != AB_ABSENT && (number == AB_ABSENT || !has_room);
    }
    return list;
}

static json_t *node_json(const ab_writer *self, size_t index, const size_t *numbers, size_t allowance)
{
    const ab_ipu_node *node = &self->plan->nodes.items[index];
    const ab_step_kind kind = node->step          ? node->step->kind
                              : node->repeats > 1 ? AB_STEP_REPEAT
                                                  : AB_STEP_SEQUENCE;
    size_t omitted = 0;
    json_t *steps =
        entries_json(node->stage_count, node->stages, self->step_numbers, false, allowance, &omitted);
    json_t *children =
        entries_json(node->child_count, node->children, numbers, node->step != NULL, allowance, &omitted);
    return AB_OBJECT(
        {"kind", json_string(ab_step_kind_name(kind))}, {"name", ab_name(node->step ? node->step->name : "")},
        {"repeats", ab_count((double)node->repeats)}, {"runs", ab_count(self->analysis->node_runs[index])},
        {"cycles", ab_count(self->analysis->node_cycles[index])}, {"steps", steps}, {"children", children},
        {"omitted", ab_index(omitted)});
}

static json_t *nodes_json(ab_writer *self, const size_t *numbers)
{
    const ab_ipu_plan *plan = self->plan;
    ab_demand *demands = AB_NEW(ab_demand, plan->nodes.count);
    for (size_t n = 0; n < plan->nodes.count; n++)
        demands[n] = (ab_demand){plan->nodes.items[n].stage_count + plan->nodes.items[n].child_count,
                                 numbers[n] != AB_ABSENT};
    const size_t allowance = ab_fair_allowance(plan->nodes.count, demands, self->budget.node_entries);
    free(demands);

    json_t *nodes = json_array();
    double omitted = 0;
    for (size_t n = 0; n < plan->nodes.count; n++)
        if (numbers[n] != AB_ABSENT) {
            json_t *node = node_json(self, n, numbers, allowance);
            omitted += ab_number_at(node, "omitted");
            json_array_append_new(nodes, node);
        }
    if (omitted > 0 || plan->nodes.count > self->budget.nodes)
        ab_writer_note_cut(self, "The program tree lists %s of %s nodes, and leaves %s out of those.",
                           ab_grouped(json_array_size(nodes)).text, ab_grouped(plan->nodes.count).text,
                           ab_counted(omitted, "entry", "entries").text);
    return nodes;
}

static json_t *programs_json(const ab_writer *self, const size_t *numbers)
{
    const abele_executable *executable = self->plan->executable;
    const ab_analysis *analysis = self->analysis;
    json_t *programs = json_array();
    for (size_t p = 0; p < executable->programs.count; p++) {
        const size_t node = self->plan->programs[p];
        json_array_append_new(
            programs,
            AB_OBJECT(
                {"name", ab_name(executable->steps.items[executable->programs.items[p]].name)},
                {"node", ab_index(node == AB_ABSENT ? AB_ABSENT : numbers[node])},
                {"runs", ab_count(analysis->program_runs[p])},
                {"time", ab_time_json(&analysis->program_times[p])},
                {"hostNs",
                 ab_count(analysis->is_counted ? (double)analysis->records->programs[p].nanoseconds : 0)}));
    }
    return programs;
}

void ab_write_program(ab_writer *writer)
{
    size_t *numbers = number_nodes(writer);
    ab_writer_set(writer, "programs", programs_json(writer, numbers));
    ab_writer_set(writer, "nodes", nodes_json(writer, numbers));
    ab_writer_set(writer, "steps", steps_json(writer));
    ab_writer_set(writer, "vertexTypes", vertex_types_json(writer));
    free(numbers);
}
