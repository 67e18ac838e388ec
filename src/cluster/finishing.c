/* Copies the steps that are used, with each block moved to where the member holds its elements. */
#include "cluster/finishing.h"

#include "cluster/holdings.h"
#include "codelet/module.h"
#include "executable/footprint.h"
#include "executable/tree.h"
#include "runtime/copy.h"

typedef struct finisher {
    const abele_executable *draft;
    abele_executable *part;
    ab_holdings *holdings;
    size_t *steps, *sets;      /* the part's numbers for the draft's; the second plus 1 */
    ab_view predicate, cycles; /* for control steps, which are never run */

    ab_block_sink blocks;
    AB_ARRAY(ab_move) moves;
    uint32_t source;
} finisher;

static ab_view finish_view(finisher *self, ab_view view)
{
    ab_blocks *blocks = &self->blocks.blocks;
    blocks->count = 0;
    for (size_t b = 0; b < view.block_count; b++)
        ab_holdings_locate(self->holdings, &view.blocks[b], ab_block_collect, &self->blocks);
    AB_SORT(blocks->items, blocks->count, ab_block_compare_places);
    view.block_count = blocks->count;
    view.blocks = AB_ARENA_COPY(&self->part->arena, blocks->items, blocks->count);
    return view;
}

/* ---- Work ---- */

static bool add_move(void *context, const ab_block *destination)
{
    finisher *self = context;
    ab_axis axes[AB_MAX_AXES];
    const ab_block source = ab_block_turn_round(destination, self->source, axes);
    AB_PUSH(&self->moves, (ab_move){ab_block_keep(&source, &self->part->arena), destination->variable});
    return true;
}

typedef struct mover {
    finisher *finisher;
    uint32_t destination;
} mover;

static bool locate_destination(void *context, const ab_block *source)
{
    const mover *self = context;
    ab_axis axes[AB_MAX_AXES];
    const ab_block destination = ab_block_turn_round(source, self->destination, axes);
    self->finisher->source = source->variable;
    ab_holdings_locate(self->finisher->holdings, &destination, add_move, self->finisher);
    return true;
}

static size_t finish_copy(finisher *self, const ab_step *step)
{
    self->moves.count = 0;
    for (const ab_move *move = step->moves; move < step->moves + step->move_count; move++)
        ab_holdings_locate(self->holdings, &move->source, locate_destination,
                           &(mover){self, move->destination});
    return ab_step_add_copy(self->part, step->name, step->views->type, self->moves.count, self->moves.items);
}

static uint32_t finish_set(finisher *self, size_t index)
{
    if (self->sets[index])
        return (uint32_t)self->sets[index] - 1;
    ab_compute_set set = self->draft->sets.items[index];
    ab_vertex *vertices = AB_ARENA_COPY(&self->part->arena, set.vertices, set.vertex_count);
    for (ab_vertex *vertex = vertices; vertex < vertices + set.vertex_count; vertex++) {
        const size_t count = self->part->vertex_types.items[vertex->type].field_count;
        ab_field *fields = AB_ARENA_COPY(&self->part->arena, vertex->fields, count);
        for (size_t f = 0; f < count; f++)
            fields[f].view = finish_view(self, fields[f].view);
        vertex->fields = fields;
    }
    set.vertices = vertices;
    AB_PUSH(&self->part->sets, set);
    self->sets[index] = self->part->sets.count;
    return (uint32_t)self->sets[index] - 1;
}

static const ab_kernel_step *finish_kernel(finisher *self, const ab_kernel_step *given)
{
    ab_arena *arena = &self->part->arena;
    ab_kernel_step *kernel = AB_ARENA_COPY(arena, given, 1);
    ab_kernel_operand *operands = AB_ARENA_COPY(arena, given->operands, given->operand_count);
    for (ab_kernel_operand *operand = operands; operand < operands + given->operand_count; operand++) {
        operand->view = finish_view(self, operand->view);
        operand->shape = AB_ARENA_COPY(arena, operand->shape, operand->rank);
    }
    kernel->operands = operands;
    kernel->parameters = ab_arena_copy(arena, given->parameters, given->parameter_bytes, 1);
    return kernel;
}

/* ---- Steps ---- */

static size_t finish_step(finisher *self, ab_step step)
{
    abele_executable *part = self->part;
    if (step.kind == AB_STEP_COPY)
        return finish_copy(self, &step);
    size_t *children = AB_ARENA_NEW(&part->arena, size_t, step.child_count);
    for (size_t c = 0; c < step.child_count; c++)
        children[c] = self->steps[step.children[c]];
    step.children = children;

    ab_view view = step.view_count ? finish_view(self, *step.views) : (ab_view){0};
    if (step.kind == AB_STEP_EXECUTE) {
        step.index = finish_set(self, step.index);
    } else if (step.kind == AB_STEP_KERNEL) {
        step.kernel = finish_kernel(self, step.kernel);
    } else if (step.kind == AB_STEP_SEND || step.kind == AB_STEP_RECEIVE) {
        step.index = (uint32_t)part->streams.count;
        AB_PUSH(&part->streams,
                (ab_stream){"", step.kind == AB_STEP_SEND ? ABELE_STREAM_OUT : ABELE_STREAM_IN, view.type,
                            view.count});
    } else if (step.kind == AB_STEP_WHILE || step.kind == AB_STEP_IF || step.kind == AB_STEP_SWITCH) {
        view = self->predicate;
    } else if (step.kind == AB_STEP_COUNT_CYCLES || step.kind == AB_STEP_CYCLE_STAMP) {
        view = self->cycles;
    }
    step.view_count = view.type != ABELE_NO_TYPE;
    step.views = AB_ARENA_COPY(&part->arena, &view, step.view_count);
    return ab_step_add(part, step);
}

static ab_view add_stand_in(abele_executable *part, size_t count)
{
    const ab_view view =
        ab_view_of_range(&part->arena, ABELE_UINT32, (uint32_t)part->variables.count, 0, count);
    const ab_placement placement = {*view.blocks, 0};
    ab_variable_add(part, (ab_variable){"control", AB_VARIABLE_PLAIN, ABELE_UINT32, count, 1,
                                        AB_ARENA_COPY(&part->arena, &count, 1), 1,
                                        .placements = AB_ARENA_COPY(&part->arena, &placement, 1)});
    return view;
}

static bool *find_used_steps(const ab_draft *draft)
{
    const abele_executable *own = draft->executable;
    bool *is_used = AB_NEW(bool, own->steps.count);
    for (size_t p = 0; p < own->programs.count; p++)
        is_used[own->programs.items[p]] = true;
    for (size_t p = 0; p < draft->ports.count; p++)
        is_used[draft->ports.items[p]] = true;
    for (size_t s = own->steps.count; s-- > 0;)
        for (size_t c = 0; is_used[s] && c < own->steps.items[s].child_count; c++)
            is_used[own->steps.items[s].children[c]] = true;
    return is_used;
}

/* ---- The rest ---- */

/* The fragments of the host's reads and writes are the part's. */
static void add_handles(const ab_part *part, size_t port_count)
{
    abele_executable *own = part->executable;
    for (size_t p = part->ports.count - port_count; p < part->ports.count; p++) {
        const ab_step *port = &own->steps.items[part->ports.items[p]];
        for (size_t c = 0; c < port->child_count; c++) {
            const ab_step *fragment = &own->steps.items[port->children[c]];
            const ab_host_handle handle = {"", *fragment->views, 1, &fragment->views->count};
            if (fragment->kind == AB_STEP_SEND)
                AB_PUSH(&own->host_reads, handle);
            else
                AB_PUSH(&own->host_writes, handle);
        }
    }
}

static void add_initialiser(finisher *self, ab_initialiser initialiser)
{
    ab_arena *arena = &self->part->arena;
    const ab_view held = finish_view(self, initialiser.view);
    size_t count = 0;
    for (size_t b = 0; b < held.block_count; b++)
        count += (size_t)ab_block_count(&held.blocks[b]);
    if (count == held.count)
        AB_PUSH(&self->part->initialisers,
                (ab_initialiser){held, initialiser.value_count, initialiser.values});
    if (count == held.count || count == 0)
        return;

    const size_t size = abele_type_size(held.type);
    char *values = initialiser.value_count == 1 ? NULL : ab_arena_alloc(arena, count, size);
    ab_packet packet = {0};
    for (size_t b = 0; b < held.block_count; b++) {
        ab_axis axes[AB_MAX_AXES];
        const ab_block packed = ab_packet_add(&packet, &held.blocks[b], arena),
                       places = ab_packet_origins(&held.blocks[b], &packed, axes);
        if (values)
            ab_gather_block(&places, size, values, initialiser.values);
    }
    AB_PUSH(&self->part->initialisers,
            (ab_initialiser){ab_packet_finish(&packet, held.type, arena), values ? count : 1,
                             values ? values : initialiser.values});
}

static abele_executable *begin_executable(const abele_executable *whole, size_t replicas)
{
    abele_executable *own = ab_executable_create();
    own->target = whole->target;
    own->replica_count = whole->replica_count;
    ab_set_replica_count(own, replicas);
    for (size_t t = 0; t < whole->vertex_types.count; t++) {
        AB_PUSH(&own->vertex_types, whole->vertex_types.items[t]);
        ab_module_retain(whole->vertex_types.items[t].module);
    }
    for (size_t b = 0; b < whole->remote_buffers.count; b++)
        AB_PUSH(&own->remote_buffers, whole->remote_buffers.items[b]);
    return own;
}

ab_part ab_finish_part(const ab_team *team, size_t member, size_t replicas)
{
    const abele_executable *whole = team->whole;
    const ab_draft *draft = &team->drafts[member];
    ab_part part = {.executable = begin_executable(whole, replicas)};
    bool *is_used = find_used_steps(draft);
    finisher self = {draft->executable,
                     part.executable,
                     ab_holdings_find(&team->owners, draft, is_used, part.executable),
                     AB_NEW(size_t, draft->executable->steps.count),
                     AB_NEW(size_t, draft->executable->sets.count),
                     .blocks.arena = &part.executable->arena};
    self.predicate = add_stand_in(self.part, 1);
    self.cycles = add_stand_in(self.part, 2);

    for (size_t s = 0; s < self.draft->steps.count; s++)
        if (is_used[s]) {
            self.steps[s] = finish_step(&self, self.draft->steps.items[s]);
            AB_PUSH(&part.origins, draft->origins.items[s]);
        }
    for (size_t p = 0; p < self.draft->programs.count; p++)
        AB_PUSH(&self.part->programs, self.steps[self.draft->programs.items[p]]);
    for (size_t w = 0; w < draft->works.count; w++)
        AB_PUSH(&part.works, self.steps[draft->works.items[w]]);
    for (size_t p = 0; p < draft->ports.count; p++)
        AB_PUSH(&part.ports, self.steps[draft->ports.items[p]]);
    add_handles(&part, whole->host_reads.count + whole->host_writes.count);
    for (size_t i = 0; i < whole->initialisers.count; i++)
        add_initialiser(&self, whole->initialisers.items[i]);

    ab_holdings_destroy(self.holdings);
    free(self.steps);
    free(self.sets);
    free(self.blocks.blocks.items);
    free(self.moves.items);
    free(is_used);
    return part;
}
