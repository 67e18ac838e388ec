/* Tile memories, and all that moves into, out of and between them. */
#include "ipu/replay.h"

#include "base/pages.h"
#include "base/text.h"
#include "ipu/replayer.h"
#include "runtime/crash.h"
#include "runtime/vertex_object.h"

#include <assert.h>
#include <string.h>

/* Codelets written for an IPU may read a little past the end of a vector. */
enum { OVERREAD = 256 };

typedef struct replay_access {
    const ab_ipu_stage *stage; /* NULL for the host's own */
    const ab_view *view;
    uint32_t first_tile;
    ab_copy_list read, write;
} replay_access;

/* ---- Planning ---- */

static ab_copy_list plan_copies(ab_replayer *self, const ab_ipu_phase *phase)
{
    const ab_ipu_allocation *allocations = self->plan->allocations.items;
    const ab_copy_list list = {phase->copy_count, AB_ARENA_NEW(&self->arena, ab_copy, phase->copy_count)};
    for (size_t c = 0; c < phase->copy_count; c++) {
        const ab_move *move = &phase->copies[c].move;
        assert(phase->kind == AB_PHASE_PRELOAD ||
               allocations[move->source.variable].tile == allocations[move->destination].tile);
        list.copies[c] = ab_copy_plan(&self->shapes, &move->source, phase->copies[c].element_bytes,
                                      ab_replay_offset(self, move->destination),
                                      ab_replay_offset(self, move->source.variable));
    }
    return list;
}

static ab_work *plan_work(ab_backend *backend, const ab_stretch *stretch)
{
    const ab_ipu_plan *plan = ab_replay_plan(backend);
    const ab_ipu_node *node =
        ab_ipu_plan_find_work(plan, stretch->step_count, stretch->steps, stretch->repeats);
    assert(node);
    return (ab_work *)node;
}

static ab_access *plan_access(ab_backend *backend, const ab_view *view)
{
    ab_replayer *self = (ab_replayer *)backend;
    const ab_ipu_plan *plan = self->plan;
    const size_t stage = ab_table_get(&self->view_stages, &view, sizeof view);
    replay_access *access = AB_ARENA_NEW(&self->arena, replay_access, 1);
    access->view = view;
    access->stage = stage == AB_ABSENT ? NULL : &plan->stages.items[stage];
    const ab_view located =
        access->stage ? *access->stage->views : ab_ipu_plan_locate(plan, view, &self->arena);
    access->first_tile = located.block_count ? plan->allocations.items[located.blocks->variable].tile : 0;
    access->read = ab_replay_plan_view(self, &located, false);
    access->write = ab_replay_plan_view(self, &located, true);
    return (ab_access *)access;
}

static bool reserve(ab_replay_area *area, size_t parts, const char *what)
{
    const size_t limit = (size_t)1 << 56; /* beyond any machine, and far from overflow */
    area->parts = parts;
    area->part_bytes = ab_round_up(AB_MIN(area->part_bytes, limit) + OVERREAD, OVERREAD);
    area->pages = ab_pages_reserve(area->part_bytes * parts, AB_PAGES_DENSE, what);
    return area->pages != NULL;
}

static bool reserve_tiles(ab_replayer *self)
{
    const ab_ipu_plan *plan = self->plan;
    const ab_ipu_allocation *largest = plan->allocations.items;
    for (size_t a = 0; a < plan->allocations.count; a++)
        largest = plan->allocations.items[a].bytes > largest->bytes ? &plan->allocations.items[a] : largest;
    return reserve(&self->memory, plan->executable->replica_count,
                   ab_phrase_of("the model of the tiles (its largest part is '%.100s' on tile %u)",
                                largest->name, largest->tile)
                       .text);
}

static bool prepare(ab_backend *backend)
{
    ab_replayer *self = (ab_replayer *)backend;
    const ab_ipu_plan *plan = self->plan;
    const size_t replicas = plan->executable->replica_count;
    if (!reserve_tiles(self) || !ab_ipu_plan_check(plan))
        return false;
    self->stages = AB_ARENA_NEW(&self->arena, ab_replay_stage, plan->stages.count);
    for (size_t s = 0; s < plan->stages.count; s++) {
        const ab_ipu_stage *stage = &plan->stages.items[s];
        self->stages[s].phases = AB_ARENA_NEW(&self->arena, ab_copy_list, stage->phase_count);
        for (size_t p = 0; p < stage->phase_count; p++)
            self->stages[s].phases[p] = plan_copies(self, &stage->phases[p]);
        ab_replay_plan_shadows(self, s);
        if (!ab_replay_bind(self, s))
            return false;
    }
    return reserve(&self->objects, replicas, "vertex state") &&
           reserve(&self->workspace, 1, "a kernel's workspace") &&
           (!self->observer || self->observer->prepare(self->observer));
}

/* ---- Loading ---- */

static void initialise(ab_replayer *self, const ab_initialiser *initialiser)
{
    ab_arena arena = {0};
    const ab_view view = ab_ipu_plan_locate(self->plan, &initialiser->view, &arena);
    for (size_t b = 0; b < view.block_count; b++) {
        ab_axis axes[AB_MAX_AXES];
        ab_block block = ab_block_turn_round(&view.blocks[b], 0, axes);
        for (uint32_t d = 0; initialiser->value_count == 1 && d < block.rank; d++)
            axes[d].stride = 0;
        block.offset = initialiser->value_count == 1 ? 0 : block.offset;
        const uint32_t allocation = view.blocks[b].variable;
        const size_t offset = self->plan->allocations.items[allocation].is_shadowed
                                  ? self->shadow_offsets[allocation]
                                  : ab_replay_offset(self, allocation);
        ab_copy copy = ab_copy_plan(&self->shapes, &block, abele_type_size(view.type), offset, 0);
        for (size_t replica = 0; replica < self->memory.parts; replica++)
            ab_replay_copy(&(ab_copy_list){1, &copy}, ab_replay_part(&self->memory, replica),
                           initialiser->values);
    }
    ab_arena_free(&arena);
}

static bool reset(ab_backend *backend)
{
    ab_replayer *self = (ab_replayer *)backend;
    const ab_ipu_plan *plan = self->plan;
    const abele_executable *executable = plan->executable;
    ab_pages_clear(self->memory.pages, self->memory.part_bytes * self->memory.parts);
    ab_pages_clear(self->objects.pages, self->objects.part_bytes * self->objects.parts);
    for (size_t i = 0; i < executable->initialisers.count; i++)
        initialise(self, &executable->initialisers.items[i]);

    for (uint32_t replica = 0; replica < executable->replica_count; replica++) {
        for (uint32_t a = 0; a < plan->allocations.count; a++) {
            const size_t variable = plan->allocations.items[a].variable;
            if (variable != AB_ABSENT &&
                executable->variables.items[variable].kind == AB_VARIABLE_REPLICA_INDEX)
                memcpy(ab_replay_part(&self->memory, replica) + ab_replay_offset(self, a), &replica,
                       sizeof replica);
        }
        for (size_t s = 0; s < plan->stages.count; s++)
            ab_replay_reset_vertices(self, s, replica);
    }
    if (self->observer)
        self->observer->reset(self->observer);
    else
        ab_vertex_code_reset(self->code);
    return true;
}

/* ---- Running ---- */

static void exchange(const ab_replayer *self, const ab_schedule *schedule, char *memory)
{
    const uint64_t base = self->plan->parameters.memory_base;
    for (size_t t = 0; t < schedule->transfers.count; t++) {
        const ab_transfer *transfer = &schedule->transfers.items[t];
        const char *from = memory + self->tile_offsets[transfer->source] + (transfer->address - base);
        for (size_t r = 0; r < transfer->receiver_count; r++) {
            const ab_receiver *receiver = &schedule->receivers.items[transfer->first_receiver + r];
            memcpy(memory + self->tile_offsets[receiver->tile] + (receiver->address - base), from,
                   transfer->words * AB_WORD_BYTES);
        }
    }
}

static bool run_stage(ab_replayer *self, size_t index, size_t replica)
{
    const ab_ipu_stage *stage = &self->plan->stages.items[index];
    char *memory = ab_replay_part(&self->memory, replica);
    const bool is_metered = ab_meter_has_stage(self->meter, index); /* so its time is known only after */
    if (!is_metered)
        ab_ipu_clock_run(&self->clocks[replica], stage);
    ab_replay_copy(&self->stages[index].restores, memory, memory);
    const bool is_kernel = stage->kind == AB_STEP_KERNEL;
    if (is_kernel && !ab_replay_compute(self, index, replica))
        return false;
    for (size_t p = 0; !is_kernel && p < stage->phase_count; p++) {
        ab_replay_copy(&self->stages[index].phases[p], memory, memory);
        exchange(self, &stage->phases[p].schedule, memory);
        if (stage->phases[p].kind == AB_PHASE_COMPUTE && !ab_replay_compute(self, index, replica))
            return false;
    }
    if (is_metered)
        ab_ipu_clock_run(&self->clocks[replica], stage);
    ab_replay_copy(&self->stages[index].saves, memory, memory);
    for (size_t s = 0; self->observer && !is_kernel && s < stage->step_count; s++)
        self->observer->follow(self->observer, &self->plan->executable->steps.items[stage->steps[s]],
                               replica);
    return true;
}

static bool run(ab_backend *backend, ab_work *work, size_t replica)
{
    const ab_ipu_node *node = (const ab_ipu_node *)work;
    for (uint64_t left = node->repeats; left > 0; left--)
        for (size_t s = 0; s < node->stage_count; s++) {
            if (ab_backend_is_interrupted(backend))
                return ab_fail_interrupted();
            if (!run_stage((ab_replayer *)backend, node->stages[s], replica))
                return false;
        }
    return true;
}

/* A collective reads from every member of a group, and then writes to each; none goes on before the last has
 * come. */
static void pass_time(ab_replayer *self, const ab_ipu_stage *stage, size_t replica, bool is_read)
{
    ab_ipu_clock *clock = &self->clocks[replica];
    if (stage->kind == AB_STEP_COLLECTIVE) {
        if (is_read)
            self->arrival = AB_MAX(self->is_arriving ? self->arrival : 0, clock->time.cycles);
        else
            ab_ipu_clock_meet(clock, self->arrival);
        self->is_arriving = is_read;
    }
    ab_ipu_clock_run(clock, stage);
}

static void read_view(ab_backend *backend, const ab_step *step, ab_access *opaque, size_t replica, void *to)
{
    ab_replayer *self = (ab_replayer *)backend;
    const replay_access *access = (const replay_access *)opaque;
    if (step)
        pass_time(self, access->stage, replica, true);
    ab_replay_copy(&access->read, to, ab_replay_part(&self->memory, replica));
    if (self->observer)
        self->observer->read(self->observer, step, access->view, replica, to);
}

static void write_view(ab_backend *backend, const ab_step *step, ab_access *opaque, size_t replica,
                       const void *from)
{
    ab_replayer *self = (ab_replayer *)backend;
    const replay_access *access = (const replay_access *)opaque;
    char *memory = ab_replay_part(&self->memory, replica);
    ab_replay_copy(&access->write, memory, from);
    if (step) {
        pass_time(self, access->stage, replica, false);
        ab_replay_copy(&self->stages[access->stage - self->plan->stages.items].saves, memory, memory);
    }
    if (self->observer)
        self->observer->write(self->observer, step, access->view, replica, from);
}

/* A stamp is one tile's clock, but a count is of the work of all tiles. */
/* A vertex's time is counted apart from its run. But each reading takes a cycle, so that a vertex that waits
 * for the counter ends. */
static uint64_t read_cycles(const void *backend, uint32_t tile)
{
    const ab_replayer *self = backend;
    return __atomic_fetch_add(&self->clocks[ab_running.replica].tiles[tile], 1, __ATOMIC_RELAXED);
}

static uint64_t cycles(ab_backend *backend, ab_access *opaque, size_t replica)
{
    ab_ipu_clock *clock = &((ab_replayer *)backend)->clocks[replica];
    const replay_access *access = (const replay_access *)opaque;
    if (access->stage->kind == AB_STEP_COUNT_CYCLES)
        ab_ipu_clock_meet(clock, 0);
    return clock->tiles[access->first_tile];
}

ab_ipu_time ab_replay_end_run(ab_backend *backend)
{
    ab_replayer *self = (ab_replayer *)backend;
    const size_t replicas = self->plan->executable->replica_count;
    uint64_t end = 0;
    for (size_t replica = 0; replica < replicas; replica++)
        end = AB_MAX(end, self->clocks[replica].time.cycles);
    for (size_t replica = 0; replica < replicas; replica++)
        ab_ipu_clock_meet(&self->clocks[replica], end);
    const ab_ipu_time elapsed = ab_ipu_time_since(&self->clocks->time, &self->at_last_end);
    self->at_last_end = self->clocks->time;
    ab_meter_settle(self->meter);
    return elapsed;
}

/* ---- Life ---- */

static void destroy(ab_backend *backend)
{
    ab_replayer *self = (ab_replayer *)backend;
    const ab_replay_area *areas[] = {&self->memory, &self->objects, &self->workspace};
    for (size_t a = 0; a < AB_COUNT_OF(areas); a++)
        ab_pages_release(areas[a]->pages, areas[a]->part_bytes * areas[a]->parts);
    for (size_t replica = 0; replica < self->plan->executable->replica_count; replica++)
        ab_ipu_clock_free(&self->clocks[replica]);
    ab_vertex_code_unload(self->code);
    ab_meter_destroy(self->meter);
    if (self->observer)
        self->observer->destroy(self->observer);
    ab_copy_shapes_free(&self->shapes);
    ab_table_free(&self->view_stages);
    ab_ipu_plan_destroy(self->plan);
    ab_arena_free(&self->arena);
    free(self);
}

const ab_ipu_plan *ab_replay_plan(const ab_backend *backend)
{
    return ((const ab_replayer *)backend)->plan;
}

ab_replay_observer *ab_replay_observer_of(const ab_backend *backend)
{
    return ((const ab_replayer *)backend)->observer;
}

static ab_replayer *create(const abele_executable *executable)
{
    ab_ipu_plan *plan = ab_ipu_plan_scheduling(executable, SIZE_MAX);
    if (!plan)
        return NULL;
    ab_replayer *self = AB_NEW(ab_replayer, 1);
    self->backend = (ab_backend){.read_cycles = read_cycles,
                                 .plan_work = plan_work,
                                 .plan_access = plan_access,
                                 .prepare = prepare,
                                 .reset = reset,
                                 .run = run,
                                 .read = read_view,
                                 .write = write_view,
                                 .cycles = cycles,
                                 .destroy = destroy};
    self->plan = plan;
    self->clocks = AB_ARENA_NEW(&self->arena, ab_ipu_clock, executable->replica_count);
    for (size_t replica = 0; replica < executable->replica_count; replica++)
        self->clocks[replica] = ab_ipu_clock_create(plan);

    /* Each tile gets the memory that it needs, whether an IPU's has more or less. */
    self->tile_offsets = AB_ARENA_NEW(&self->arena, size_t, plan->tile_count);
    for (size_t t = 0; t < plan->tile_count; t++) {
        self->tile_offsets[t] = self->memory.part_bytes;
        self->memory.part_bytes += ab_round_up(plan->tiles[t].bytes, AB_CACHE_LINE);
    }
    ab_replay_place_shadows(self);
    for (size_t n = 0; n < plan->nodes.count; n++) {
        const ab_ipu_node *node = &plan->nodes.items[n];
        for (size_t v = 0; node->step && v < node->stage_count; v++) {
            const ab_view *view = &node->step->views[v];
            *ab_table_slot(&self->view_stages, &view, sizeof view) = node->stages[v];
        }
    }

    self->random_variable = executable->random_state;
    return self;
}

ab_backend *ab_replay_create_observed(const abele_executable *executable, ab_replay_observer *observer)
{
    ab_replayer *self = create(executable);
    if (!self) {
        observer->destroy(observer);
        return NULL;
    }
    self->observer = observer;
    return &self->backend;
}

ab_backend *ab_replay_create(const abele_executable *executable, const ab_backend_options *options)
{
    ab_replayer *self = create(executable);
    if (!self)
        return NULL;
    self->meter = options->threaded_workers ? NULL : ab_meter_create(self->plan);
    self->code = self->meter ? ab_vertex_code_load_with(executable, options, 1, ab_meter_loader(self->meter))
                             : ab_vertex_code_load(executable, options, 1);
    if (self->code)
        return &self->backend;
    destroy(&self->backend);
    return NULL;
}
