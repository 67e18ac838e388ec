/* PopLibs' loops round a cell of the caller's, as scans. */
#include "ops/common.h"

#include <abele/popnn_recurrent.h>

/* A scan that is being built. A failure leaves `body` NULL. */
typedef struct loop {
    abele_graph *graph;
    const char *name;
    const abele_popnn_rnn *rnn;
    abele_popnn_step step;
    abele_program *body;
    size_t read_count, write_count;
    abele_scanned *reads, *writes;
} loop;

static const abele_tensor *noted(loop *self, const abele_tensor *result)
{
    if (!result)
        self->body = abele_program_append(self->body, NULL);
    return result;
}

static const abele_tensor *add_entry(loop *self, const abele_tensor *sequence)
{
    return noted(self, abele_graph_clone(self->graph, self->name, abele_tensor_type(sequence),
                                         abele_tensor_index(sequence, 0), ABELE_CLONE_DEFAULT));
}

/* Dimension 0 may count several tensors for each step. */
static const abele_tensor *by_steps(size_t length, const abele_tensor *sequence)
{
    const size_t all = abele_tensor_rank(sequence) > 0 ? abele_tensor_shape(sequence)[0] : 0;
    return abele_tensor_reshape_dims(sequence, 0, 1, ABELE_DIMS(length, all / AB_MAX(length, 1)));
}

static const abele_tensor *read_from(loop *self, const abele_tensor *sequence)
{
    if (!sequence)
        return NULL;
    self->reads[self->read_count] = (abele_scanned){sequence, add_entry(self, sequence)};
    return self->reads[self->read_count++].entry;
}

static void write_to(loop *self, const abele_tensor *sequence, const abele_tensor *entry)
{
    if (sequence)
        self->writes[self->write_count++] =
            (abele_scanned){by_steps(self->rnn->sizes.steps, sequence), entry};
}

/* ---- The cell ---- */

static void add_flags(loop *self)
{
    const abele_tensor *lengths = self->rnn->lengths, *flags[3];
    const abele_expr *ended =
        ABELE_APPLY(GREATER_EQUAL, ABELE_CAST(ABELE_INT64, ABELE_TENSOR(self->step.counter)),
                    ABELE_CAST(ABELE_INT64, ABELE_TENSOR(abele_tensor_flatten(lengths))));
    const abele_expr *exprs[] = {ABELE_CAST(self->rnn->type, ABELE_APPLY(NOT, ended)),
                                 ABELE_CAST(self->rnn->type, ended), ended};
    if (!abele_op_map_all(self->graph, self->name, AB_COUNT_OF(exprs), exprs, flags, &self->body)) {
        noted(self, NULL);
        return;
    }
    const abele_reduce any = {ABELE_REDUCE_OR, .dim_count = ABELE_DIMS(0)};
    self->step.any_has_ended =
        noted(self, abele_op_reduce(self->graph, self->name, ABELE_BOOL, flags[2], any, &self->body));
    if (abele_tensor_count(lengths) > 1) {
        self->step.is_live = flags[0];
        self->step.has_ended = flags[1];
    }
}

/* Makes all that the cell is given but what it writes for later steps. */
static void open_step(loop *self, abele_program **steps)
{
    const abele_popnn_rnn *rnn = self->rnn;
    abele_popnn_step *step = &self->step;
    step->begin =
        abele_graph_add_constant(self->graph, self->name, ABELE_UINT32, ABELE_DIMS(1), ABELE_SCALAR(0));
    step->begin = abele_graph_map(self->graph, step->begin, 0) ? step->begin : NULL;
    step->counter = noted(
        self, abele_graph_clone(self->graph, self->name, ABELE_UINT32, step->begin, ABELE_CLONE_DEFAULT));
    if (rnn->lengths)
        add_flags(self);
    for (size_t i = 0; i < rnn->state_count; i++)
        if (rnn->initial[i])
            step->state[i] = noted(self, abele_op_duplicate(self->graph, self->name, rnn->initial[i],
                                                            ABELE_CLONE_DEFAULT, steps));
    step->interim_in = read_from(self, rnn->interim_in);
    for (size_t i = 0; i < rnn->input_count; i++)
        step->inputs[i] = read_from(self, rnn->inputs[i]);
    for (size_t i = 0; i < rnn->output_count; i++) {
        step->outputs[i] = add_entry(self, by_steps(rnn->sizes.steps, rnn->outputs[i]));
        write_to(self, rnn->outputs[i], step->outputs[i]);
    }
}

static bool add_cell(loop *self)
{
    const abele_popnn_rnn *rnn = self->rnn;
    if (self->body)
        self->body = abele_program_append(self->body, rnn->cell(rnn->context, &self->step));
    if (rnn->state_sequence)
        write_to(self, rnn->state_sequence, self->step.state[rnn->state_index]);
    for (size_t i = 0; i < rnn->created_count; i++)
        write_to(self, rnn->created[i], self->step.created[i]);
    return self->body != NULL;
}

/* Takes over the body. */
static bool add_scan(loop *self, bool reverse, abele_program **steps)
{
    const abele_scan scan = {sizeof scan,        self->rnn->sizes.steps, reverse,
                             self->step.counter, self->rnn->lengths,     self->read_count,
                             self->reads,        self->write_count,      self->writes};
    abele_program *body = self->body;
    self->body = NULL;
    return ab_add_named(steps, self->name, abele_op_scan(self->graph, self->name, &scan, body));
}

static bool run_plainly(loop *self, abele_program **steps)
{
    if (self->rnn->interim_out) {
        self->step.interim_out = add_entry(self, self->rnn->interim_out);
        write_to(self, self->rnn->interim_out, self->step.interim_out);
    }
    return add_cell(self) && add_scan(self, self->rnn->reverse, steps);
}

/* ---- Gathering ---- */

/* At each step, how many have run since the last whole interval. Where it is 0, one has just ended. */
static const abele_tensor *add_phases(const loop *self, size_t interval)
{
    const size_t length = self->rnn->sizes.steps;
    uint32_t *phases = AB_NEW(uint32_t, length);
    for (size_t step = 0; step < length; step++)
        phases[step] = (uint32_t)((length - step) % interval);
    const abele_tensor *constant = abele_graph_add_constant(self->graph, self->name, ABELE_UINT32, 1, &length,
                                                            (abele_values){ABELE_UINT32, length, phases});
    free(phases);
    return abele_graph_map(self->graph, constant, 0) ? constant : NULL;
}

/* The caller's work on `count` steps: those from the counter on within the loop, and the first after it. */
static abele_program *gather(const loop *self, const abele_tensor *temporaries, size_t count, bool is_in_loop)
{
    const abele_popnn_gather *how = self->rnn->gather;
    const abele_slicing slicing = {
        .dim_count = ABELE_DIMS(0), .sizes = &count, .rule.bad = ABELE_OFFSET_FAILS};
    const abele_tensor **windows = AB_NEW(const abele_tensor *, how->input_count + 1);
    abele_program *work = abele_program_sequence(0, NULL);
    bool ok = true;
    for (size_t i = 0; ok && i <= how->input_count; i++) {
        const abele_tensor *sequence = i == 0 ? temporaries : how->inputs[i - 1];
        if (!sequence)
            continue;
        windows[i] =
            abele_tensor_flatten_dims(is_in_loop ? abele_op_slice(self->graph, self->name, sequence,
                                                                  self->step.counter, &slicing, &work)
                                                 : abele_tensor_slice(sequence, 0, 0, count),
                                      0, 2);
        ok = windows[i] != NULL;
    }
    work = abele_program_append(
        work, ok ? how->build(self->rnn->context, windows[0], windows + 1, count, is_in_loop) : NULL);
    free(windows);
    return work;
}

static bool run_gathering(loop *self, abele_program **steps)
{
    const abele_popnn_rnn *rnn = self->rnn;
    const abele_popnn_layer_sizes sizes = rnn->sizes;
    const size_t interval = AB_MIN(rnn->gather->interval, sizes.steps);
    if (interval == 0)
        return ab_fail(ABELE_ERROR_ARGUMENT, "Rnn: stepsPerGather and maxTimeSteps must be at least 1");

    /* Steps that are not run must leave zeros to be gathered. */
    const abele_tensor *temporaries =
        ab_add_spread(self->graph, self->name, rnn->type,
                      ABELE_DIMS(sizes.steps, rnn->gather->temporaries, sizes.batch, sizes.size));
    if (!ab_add_named(steps, self->name, abele_op_fill(temporaries, ABELE_SCALAR(0))))
        return false;
    self->step.interim_out = add_entry(self, temporaries);
    if (!add_cell(self))
        return false;

    /* The scan would write this step's entry only after the gather had read it. */
    const abele_slicing one_step = {.dim_count = ABELE_DIMS(0), .rule.bad = ABELE_OFFSET_FAILS};
    const abele_tensor *entry = abele_tensor_expand(self->step.interim_out, ABELE_DIMS(0));
    if (!ab_add_named(
            &self->body, self->name,
            abele_op_update(temporaries, entry, self->step.counter, &one_step, ABELE_COMBINE_REPLACE)))
        return false;
    if (!rnn->gather->build)
        return add_scan(self, true, steps);
    const abele_tensor *phase = read_from(self, add_phases(self, interval));
    const size_t rest = sizes.steps % interval;
    return phase &&
           abele_program_add(&self->body, abele_program_if(phase, abele_program_sequence(0, NULL),
                                                           gather(self, temporaries, interval, true))) &&
           add_scan(self, true, steps) &&
           (rest == 0 || abele_program_add(steps, gather(self, temporaries, rest, false)));
}

/* ---- The calls ---- */

static bool check_rnn(const abele_popnn_rnn *rnn)
{
    if (!ab_given(rnn))
        return false;
    if (rnn->struct_size != sizeof *rnn || !rnn->cell)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "Rnn: give a cell, and set struct_size to sizeof(abele_popnn_rnn)");
    if (rnn->state_sequence && rnn->state_index >= rnn->state_count)
        return ab_fail(ABELE_ERROR_INDEX, "Rnn: there is no state %zu among %zu to write a sequence of",
                       rnn->state_index, rnn->state_count);
    return (rnn->state_count == 0 || ab_given(rnn->initial)) &&
           (rnn->input_count == 0 || ab_given(rnn->inputs)) &&
           (rnn->output_count == 0 || ab_given(rnn->outputs)) &&
           (rnn->created_count == 0 || ab_given(rnn->created)) &&
           (!rnn->gather || rnn->gather->input_count == 0 || ab_given(rnn->gather->inputs));
}

bool abele_popnn_loop(abele_graph *graph, const char *name, const abele_popnn_rnn *rnn, abele_program **steps)
{
    if (!ab_given(graph) || !ab_given(steps) || !check_rnn(rnn))
        return false;
    /* Beside the lists, a loop may read the interims and the phases, and write the interims and a state. */
    loop self = {graph,
                 name,
                 rnn,
                 {.state = AB_NEW(const abele_tensor *, rnn->state_count),
                  .inputs = AB_NEW(const abele_tensor *, rnn->input_count),
                  .outputs = AB_NEW(const abele_tensor *, rnn->output_count),
                  .created = AB_NEW(const abele_tensor *, rnn->created_count)},
                 abele_program_sequence(0, NULL),
                 .reads = AB_NEW(abele_scanned, rnn->input_count + 2),
                 .writes = AB_NEW(abele_scanned, rnn->output_count + rnn->created_count + 2)};
    open_step(&self, steps);
    const bool ok = self.body && (rnn->gather ? run_gathering(&self, steps) : run_plainly(&self, steps));
    abele_program_release(self.body);
    free(self.step.state);
    free(self.step.inputs);
    free(self.step.outputs);
    free(self.step.created);
    free(self.reads);
    free(self.writes);
    return ok;
}

const abele_tensor *abele_popnn_shift(abele_graph *graph, const char *name, const abele_tensor *sequence,
                                      size_t length, const abele_tensor *first, abele_program **steps)
{
    const abele_tensor *shifted =
        abele_graph_clone(graph, name, abele_tensor_type(sequence), sequence, ABELE_CLONE_DEFAULT);
    const size_t all = abele_tensor_rank(sequence) > 0 ? abele_tensor_shape(sequence)[0] : 0;
    const size_t one = all / AB_MAX(length, 1);
    abele_program *work = abele_program_copy(first, abele_tensor_slice(shifted, 0, 0, one));
    work = abele_program_append(work, abele_program_copy(abele_tensor_slice(sequence, 0, 0, all - one),
                                                         abele_tensor_slice(shifted, 0, one, all)));
    return ab_add_named(steps, name, work) ? shifted : NULL;
}
