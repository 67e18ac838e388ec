#include "runtime/flow.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/integers.h"
#include "base/pages.h"
#include "base/text.h"
#include "runtime/collective.h"
#include "runtime/crash.h"
#include "runtime/flow_plan.h"
#include "runtime/peers.h"
#include "runtime/print.h"

#include <assert.h>

struct ab_flow {
    const abele_executable *executable;
    ab_backend *backend;
    ab_peers peers; /* the back end's, or empty */
    ab_host_io *io;
    ab_flow_plan plan;
    ab_replicas all_replicas;
    ab_timer *timer; /* or NULL */

    char *staging; /* row-major copies of views, for one step at a time */
    size_t staging_bytes;
};

static size_t staging_bytes(const ab_step *step)
{
    size_t largest = 0;
    switch (step->kind) {
    case AB_STEP_LOAD_ROWS:
    case AB_STEP_STORE_ROWS:
        return ab_remote_staging_bytes(step);
    case AB_STEP_CALL_HOST:
        return ab_host_caller_staging_bytes(step);
    case AB_STEP_COLLECTIVE:
        return ab_collective_staging_bytes(step);
    case AB_STEP_PRINT:
    case AB_STEP_ABORT:
        for (size_t i = 0; i < step->view_count; i++)
            largest = AB_MAX(largest, ab_view_bytes(&step->views[i]));
        return largest;
    default:
        return 0;
    }
}

static bool allocate_state(ab_flow *flow)
{
    for (size_t i = 0; i < flow->plan.nodes.count; i++) {
        ab_flow_node *node = flow->plan.nodes.items[i];
        if (node->kind != AB_FLOW_STEP)
            continue;
        const size_t needed = staging_bytes(node->step);
        flow->staging_bytes = AB_MAX(flow->staging_bytes, needed);
        if (node->step->kind == AB_STEP_COUNT_CYCLES)
            node->start_cycles = AB_ARENA_NEW(&flow->plan.arena, uint64_t, flow->executable->replica_count);
    }
    flow->staging = ab_pages_reserve(flow->staging_bytes, AB_PAGES_DENSE,
                                     "the host's copy of the largest print, host call or collective");
    return flow->staging != NULL;
}

ab_flow *ab_flow_create(const abele_executable *executable, ab_backend *backend, ab_host_io *io)
{
    ab_flow *flow = AB_NEW(ab_flow, 1);
    *flow = (ab_flow){.executable = executable,
                      .backend = backend,
                      .peers = backend->peers ? *backend->peers : (ab_peers){0},
                      .io = io,
                      .all_replicas = UINT64_MAX >> (64 - executable->replica_count)};
    if (ab_flow_plan_build(&flow->plan, executable, backend) && allocate_state(flow))
        return flow;
    ab_flow_destroy(flow);
    return NULL;
}

void ab_flow_destroy(ab_flow *flow)
{
    if (!flow)
        return;
    ab_pages_release(flow->staging, flow->staging_bytes);
    ab_flow_plan_free(&flow->plan);
    free(flow);
}

/* ---- Steps without children ---- */

static void show_view(const ab_flow *flow, const ab_flow_node *node, size_t view, size_t replica, FILE *out,
                      size_t column, const abele_print_format *format)
{
    ab_port_read(&node->ports[view], replica, flow->staging);
    ab_print_values(out, column, format, node->step->views[view].type, &node->step->shapes[view],
                    flow->staging);
}

static bool print(const ab_flow *flow, const ab_flow_node *node, size_t replica)
{
    const char *title = node->step->text;
    ab_text text;
    FILE *out = ab_text_open(&text);
    const int column = fprintf(out, "%s%s", title, *title ? ": " : "");
    show_view(flow, node, 0, replica, out, (size_t)column, node->step->format);
    fputc('\n', out);

    char *whole = ab_text_close(&text);
    const bool is_written = ab_host_io_print(flow->io, whole, text.size);
    free(whole);
    return is_written;
}

static bool abort_run(const ab_flow *flow, const ab_flow_node *node, size_t replica)
{
    const ab_step *step = node->step;
    abele_print_format format = abele_print_format_default();
    format.summarise_above = 100;
    format.line_width = 0;
    format.float_style = ABELE_FLOAT_SHORTEST;

    ab_text text;
    FILE *out = ab_text_open(&text);
    fputs(*step->text ? step->text : "the program aborted", out);
    for (size_t i = 0; i < step->view_count; i++) {
        fputs(i ? ", " : ": ", out);
        show_view(flow, node, i, replica, out, 0, &format);
    }
    if (*step->name)
        fprintf(out, " (in '%s')", step->name);
    if (flow->executable->replica_count > 1)
        fprintf(out, " (replica %zu)", replica);
    char *message = ab_text_close(&text);
    abele_error_raise(ABELE_ERROR_RUNTIME, "%s", message);
    free(message);
    return false;
}

static uint64_t read_cycles(const ab_port *port, size_t replica)
{
    return port->backend->cycles(port->backend, port->access, replica);
}

static void write_cycles(const ab_port *port, size_t replica, uint64_t cycles)
{
    ab_port_write(port, replica, (const uint32_t[]){(uint32_t)cycles, (uint32_t)(cycles >> 32)});
}

/* Runs a step that each replica does by itself. Out of line, to keep the frames of the recursion small. */
__attribute__((noinline)) static bool run_in_replica(const ab_flow *flow, const ab_flow_node *node,
                                                     size_t replica)
{
    const ab_step *step = node->step;
    switch (step->kind) {
    case AB_STEP_LOAD_ROWS:
    case AB_STEP_STORE_ROWS:
        return (flow->peers.copy_rows ? flow->peers.copy_rows : ab_remote_copy)(
            &flow->io->remote_buffers[step->index], node->ports, replica, flow->staging);
    case AB_STEP_CALL_HOST:
        return ab_host_caller_call(flow->io->functions[step->index], node->ports, replica, flow->staging);
    case AB_STEP_PRINT:
        return print(flow, node, replica);
    case AB_STEP_CYCLE_STAMP:
        write_cycles(node->ports, replica, read_cycles(node->ports, replica));
        return true;
    case AB_STEP_ABORT:
        return abort_run(flow, node, replica);
    default:
        assert(false); /* work and control flow do not come here */
        return false;
    }
}

/* ---- Control ---- */

static bool run_step(const ab_flow *flow, const ab_flow_node *node, ab_replicas active);

static inline bool run_untimed(const ab_flow *flow, const ab_flow_node *node, ab_replicas active)
{
    if (node->kind != AB_FLOW_WORK)
        return run_step(flow, node, active);
    if (flow->peers.run)
        return flow->peers.run(flow->backend, node->work, active);
    AB_EACH_REPLICA (replica, active)
        if (!flow->backend->run(flow->backend, node->work, replica))
            return false;
    return true;
}

__attribute__((noinline)) static bool run_timed(const ab_flow *flow, const ab_flow_node *node,
                                                ab_replicas active)
{
    ab_span span = {.kind = AB_SPAN_STEPS, .begin = ab_nanoseconds()};
    const bool ok = run_untimed(flow, node, active);
    span.end = ab_nanoseconds();
    if (node->kind == AB_FLOW_WORK) {
        span.index = *node->stretch.steps;
        span.step_count = node->stretch.step_count;
        span.repeats = node->stretch.repeats;
    } else {
        span.index = (size_t)(node->step - flow->executable->steps.items);
        ab_stopwatch_lap(node->watch, 0, span.end - span.begin);
    }
    ab_stopwatch_stop(node->watch, span.end - span.begin);
    ab_timer_note(flow->timer, span);
    return ok;
}

static inline bool run(const ab_flow *flow, ab_flow_node *node, ab_replicas active)
{
    if (ab_backend_is_interrupted(flow->backend))
        return ab_fail_interrupted();
    if (!node || !active)
        return true;
    node->runs++;
    return node->watch && ab_stopwatch_is_due(node->watch) ? run_timed(flow, node, active)
                                                           : run_untimed(flow, node, active);
}

static ab_replicas where_true(const ab_port *predicate, ab_replicas active)
{
    ab_replicas result = 0;
    AB_EACH_REPLICA (replica, active) {
        uint64_t bits = 0;
        ab_port_read(predicate, replica, &bits);
        result |= bits ? ab_replica_bit(replica) : 0;
    }
    return result;
}

static bool run_while(const ab_flow *flow, const ab_flow_node *node, ab_replicas active)
{
    while (run(flow, node->children[0], active)) {
        const ab_replicas is_true = where_true(node->ports, active);
        active &= node->step->number ? is_true : ~is_true;
        if (!active)
            return true;
        if (!run(flow, node->children[1], active))
            break;
    }
    return false;
}

static bool run_if(const ab_flow *flow, const ab_flow_node *node, ab_replicas active)
{
    const ab_replicas is_true = where_true(node->ports, active);
    return run(flow, node->children[0], is_true) && run(flow, node->children[1], active & ~is_true);
}

/* The index of the child that a switch picks. */
static size_t choose_case(const ab_flow_node *node, size_t replica)
{
    uint64_t bits;
    int64_t value = 0;
    ab_port_read(node->ports, replica, &bits);
    abele_type_convert(ABELE_INT64, &value, node->ports->view->type, &bits, 1);
    const int64_t *cases = node->step->cases;
    const size_t count = node->child_count - 1;
    const int64_t *found = count ? bsearch(&value, cases, count, sizeof value, ab_compare_int64) : NULL;
    return found ? 1 + (size_t)(found - cases) : 0;
}

static bool run_switch(const ab_flow *flow, const ab_flow_node *node, ab_replicas active)
{
    /* A case changes only its own replicas' data, so the others' choices can be read after it. */
    while (active) {
        const size_t first = ab_first_replica(active), choice = choose_case(node, first);
        ab_replicas together = ab_replica_bit(first);
        AB_EACH_REPLICA (replica, active & ~together)
            together |= choose_case(node, replica) == choice ? ab_replica_bit(replica) : 0;
        if (!run(flow, node->children[choice], together))
            return false;
        active &= ~together;
    }
    return true;
}

static bool run_counted(const ab_flow *flow, const ab_flow_node *node, ab_replicas active)
{
    AB_EACH_REPLICA (replica, active)
        node->start_cycles[replica] = read_cycles(node->ports, replica);
    if (!run(flow, node->children[0], active))
        return false;
    AB_EACH_REPLICA (replica, active) {
        const uint64_t cycles = read_cycles(node->ports, replica) - node->start_cycles[replica];
        write_cycles(node->ports, replica, AB_MAX(cycles, 1));
    }
    return true;
}

static bool run_step(const ab_flow *flow, const ab_flow_node *node, ab_replicas active)
{
    const ab_step *step = node->step;
    switch (node->kind == AB_FLOW_SEQUENCE ? AB_STEP_SEQUENCE : step->kind) {
    case AB_STEP_SEQUENCE:
        for (size_t i = 0; i < node->child_count; i++)
            if (!run(flow, node->children[i], active))
                return false;
        return true;
    case AB_STEP_REPEAT:
        for (uint64_t left = step->number; left > 0; left--)
            if (!run(flow, node->children[0], active))
                return false;
        return true;
    case AB_STEP_WHILE:
        return run_while(flow, node, active);
    case AB_STEP_IF:
        return run_if(flow, node, active);
    case AB_STEP_SWITCH:
        return run_switch(flow, node, active);
    case AB_STEP_COUNT_CYCLES:
        return run_counted(flow, node, active);
    case AB_STEP_RECEIVE:
    case AB_STEP_SEND:
        return ab_host_stream_transfer(flow->io->streams[step->index], node->ports, active);
    case AB_STEP_COLLECTIVE:
        return ab_collective_run(step, node->ports, active, flow->staging);
    default:
        AB_EACH_REPLICA (replica, active)
            if (!run_in_replica(flow, node, replica))
                return false;
        return true;
    }
}

/* Nothing is ever disconnected, so each node has to pass only once. */
static bool check_connected(const ab_host_io *io, ab_flow_node *node)
{
    if (!node || node->is_connected)
        return true;
    const ab_step *step = node->step;
    if (step && (step->kind == AB_STEP_RECEIVE || step->kind == AB_STEP_SEND) &&
        !ab_host_stream_check_connected(io->streams[step->index]))
        return false;
    if (step && step->kind == AB_STEP_CALL_HOST &&
        !ab_host_caller_check_connected(io->functions[step->index]))
        return false;
    for (size_t i = 0; i < node->child_count; i++)
        if (!check_connected(io, node->children[i]))
            return false;
    node->is_connected = true;
    return true;
}

bool ab_flow_run(ab_flow *flow, size_t program)
{
    ab_flow_node *root = flow->plan.programs[program];
    ab_crash_watch_thread();
    return check_connected(flow->io, root) && run(flow, root, flow->all_replicas);
}

/* ---- For profiles ---- */

void ab_flow_time(ab_flow *flow, ab_timer *timer)
{
    flow->timer = timer;
    for (size_t n = 0; n < flow->plan.nodes.count; n++) {
        ab_flow_node *node = flow->plan.nodes.items[n];
        if (node->child_count > 0)
            continue;
        /* The back end times work, so its stopwatch only picks the runs that get a span. */
        node->watch = ab_timer_add_stopwatch(timer, node->kind == AB_FLOW_STEP);
        if (node->kind == AB_FLOW_STEP)
            ab_timer_assign_lap(timer, 0, (size_t)(node->step - flow->executable->steps.items), AB_ABSENT, 1);
    }
}

size_t ab_flow_node_count(const ab_flow *flow)
{
    return flow->plan.nodes.count;
}

void ab_flow_take_runs(ab_flow *flow, uint64_t *runs)
{
    for (size_t n = 0; n < flow->plan.nodes.count; n++) {
        if (runs)
            runs[n] += flow->plan.nodes.items[n]->runs;
        flow->plan.nodes.items[n]->runs = 0;
    }
}
