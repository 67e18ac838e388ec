#include "support/random_program.h"

#include "executable/validate.h"
#include "support/random_operators.h"
#include "support/random_steps.h"

#include "support/codelets/mix.c" // NOLINT(bugprone-suspicious-include): it is both registered and compiled

enum { TILES = 12, MOST_ROWS = 64 };

static size_t below(random_program *self, size_t limit)
{
    return random_below(&self->maker.random, limit);
}

static listed_view flat(random_program *self, listed_view view)
{
    return listed_reshape(&self->maker, view, 1, &view.count);
}

/* ---- The kernel: to[i] = 5 * to[i] + from[count - 1 - i], in chunks of 16 ---- */

static bool plan_reverse(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->strided = 1;
    plan->chunks[1] = ab_divide_up(call->operands[0].count, 16);
    return true;
}

static bool run_reverse(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    const abele_array *from = &call->operands[0], *to = &call->operands[1];
    for (size_t i = 16 * chunk; i < AB_MIN(16 * chunk + 16, to->count); i++) {
        uint32_t *element = (uint32_t *)to->data + i;
        *element =
            5 * *element + ((const uint32_t *)from->data)[(ptrdiff_t)(to->count - 1 - i) * from->strides[0]];
    }
    return true;
}

/* ---- Variables ---- */

static void map_view(random_program *self, listed_view view, size_t tile)
{
    assert_ok(abele_graph_map(self->maker.graph, view.tensor, tile));
    for (size_t i = 0; i < view.count; i++)
        self->tiles[view.elements[i]] = tile;
}

static void store(void *data, size_t index, size_t size, uint64_t value)
{
    memcpy((char *)data + index * size, &value, size);
}

/* The grids come first, then one constant, then a variable of each other size. */
static void add_variables(random_program *self, bool are_all_read)
{
    view_maker *maker = &self->maker;
    const size_t shape[] = {6 + below(self, 30), 4 + below(self, 24)}, count = shape[0] * shape[1];
    const abele_type types[] = {ABELE_UINT32, ABELE_UINT32, ABELE_UINT32, ABELE_UINT32,
                                ABELE_UINT8,  ABELE_UINT16, ABELE_UINT64};
    self->values = AB_ARENA_NEW(&maker->arena, uint64_t, AB_COUNT_OF(types) * count);
    self->tiles = AB_ARENA_NEW(&maker->arena, size_t, AB_COUNT_OF(types) * count);
    for (size_t v = 0; v < AB_COUNT_OF(types); v++) {
        const size_t size = abele_type_size(types[v]);
        void *data = ab_arena_alloc(&maker->arena, count, size);
        for (size_t i = 0; i < count; i++)
            store(data, i, size,
                  self->values[v * count + i] = random_bits(&maker->random) >> (64 - 8 * size));
        const listed_view whole = listed_variable(maker, types[v], 2, shape, v == GRIDS ? data : NULL);
        assert_ok(v == GRIDS ||
                  abele_graph_set_initial(maker->graph, whole.tensor, (abele_values){types[v], count, data}));
        assert_ok((v > 0 && !are_all_read) ||
                  abele_graph_add_host_read(maker->graph, (char[]){(char)('0' + v), 0}, whole.tensor));
        for (size_t tile = 0; tile < TILES; tile++)
            map_view(self,
                     listed_slice(maker, whole, 0, shape[0] * tile / TILES, shape[0] * (tile + 1) / TILES),
                     tile);
    }
    for (size_t turn = below(self, 3); turn > 0; turn--)
        map_view(self, random_view_of(maker, ABELE_UINT32, below(self, 40)), below(self, TILES));
}

static listed_view random_writable(random_program *self, size_t variable)
{
    for (;;) {
        const listed_view view = random_view(&self->maker, self->maker.variables.items[variable], 4);
        bool is_writable = view.count > 0 && !lists_an_element_twice(&self->maker, view);
        for (size_t i = 0; i < view.count; i++)
            is_writable &= variable_of(&self->maker, view.elements[i]) != GRIDS;
        if (is_writable)
            return view;
    }
}

/* Rows [top, bottom) and columns [left, right) of a grid, cut to fit. */
static listed_view box(random_program *self, size_t grid, ptrdiff_t top, ptrdiff_t bottom, ptrdiff_t left,
                       ptrdiff_t right)
{
    listed_view view = self->maker.variables.items[grid];
    const ptrdiff_t bounds[2][2] = {{top, bottom}, {left, right}};
    for (size_t d = 0; d < 2; d++)
        view = listed_slice(&self->maker, view, d, (size_t)AB_MAX(bounds[d][0], 0),
                            AB_MIN((size_t)bounds[d][1], view.shape[d]));
    return view;
}

/* ---- Vertices ---- */

/* Connects a view of rank 2 whole, or else row by row with some rows cut short. */
static row_list connect_rows(random_program *self, abele_vertex *vertex, const char *field, listed_view view)
{
    const bool is_whole = below(self, 4) || view.shape[0] == 0;
    const row_list list = {view.shape[0], AB_ARENA_NEW(&self->maker.arena, listed_view, view.shape[0])};
    for (size_t y = 0; y < list.count; y++) {
        list.rows[y] = flat(self, listed_slice(&self->maker, view, 0, y, y + 1));
        if (!is_whole && below(self, 2))
            list.rows[y] = listed_slice(&self->maker, list.rows[y], 0, 0, below(self, view.shape[1] + 1));
        assert_ok(is_whole || abele_vertex_connect_row(vertex, field, y, list.rows[y].tensor));
    }
    assert_ok(!is_whole || abele_vertex_connect(vertex, field, view.tensor));
    return list;
}

static void add_vertex(random_program *self, random_step *step, abele_compute_set *set, listed_view in,
                       listed_view list, listed_view out)
{
    random_vertex *added = &step->vertices[step->count++];
    const size_t kind = self->has_cxx ? below(self, 40) : 40;
    *added = (random_vertex){.kind = kind < 6    ? SCRIBBLE
                                     : kind == 6 ? COUNT
                                                 : MIX,
                             .state = (uint32_t)below(self, 100)};
    added->list = flat(self, added->kind == MIX ? list : out);
    if (added->kind == SCRIBBLE) /* on what another vertex may read or scribble on, too */
        added->list = flat(self, listed_slice(&self->maker, in, 0, 0, in.shape[0] > 0));
    const listed_view home = added->kind == SCRIBBLE ? added->list : out;
    added->tile = home.count && below(self, 5) ? self->tiles[home.elements[0]] : below(self, TILES);

    abele_graph *graph = self->maker.graph;
    abele_vertex *vertex = abele_graph_add_vertex(
        graph, set, (const char *[]){self->mix_type, "Scribble", "Count"}[added->kind]);
    assert_ok(abele_graph_map_vertex(graph, vertex, added->tile));
    assert_ok(abele_vertex_connect(vertex, (const char *[]){"list", "block", "out"}[added->kind],
                                   added->list.tensor));
    assert_ok(added->kind == COUNT ||
              abele_vertex_set(vertex, added->kind == MIX ? "calls" : "salt", ABELE_SCALAR(added->state)));
    if (added->kind == MIX) {
        added->rows = connect_rows(self, vertex, "rows", in);
        added->out = connect_rows(self, vertex, "out", out);
    }
}

static void add_stencil_vertices(random_program *self, random_step *step, abele_compute_set *set)
{
    const size_t to = below(self, GRIDS),
                 from = below(self, 6) ? (to + 1 + below(self, GRIDS - 1)) % GRIDS : to;
    const size_t *shape = self->maker.variables.items[to].shape;
    const ptrdiff_t height = 1 + (ptrdiff_t)below(self, 4), width = 3 + (ptrdiff_t)below(self, shape[1]),
                    reach = (ptrdiff_t)below(self, 2);
    const bool is_stitched = below(self, 3) == 0;
    step->vertices = AB_ARENA_NEW(&self->maker.arena, random_vertex, shape[0] * shape[1]);
    for (ptrdiff_t y = 0; y < (ptrdiff_t)shape[0]; y += height)
        for (ptrdiff_t x = 0; x < (ptrdiff_t)shape[1]; x += width) {
            listed_view in = box(self, from, y - reach, y + height + reach, x - reach, x + width + reach);
            if (is_stitched)
                in =
                    listed_concat(&self->maker, 1, 2,
                                  (listed_view[]){in, box(self, GRIDS, y - reach, y + height + reach, 0, 1)});
            const listed_view list = box(self, below(self, 8) ? from : to, y, y + 1, x, x + width);
            add_vertex(self, step, set, in, list, box(self, to, y, y + height, x, x + width));
        }
}

static listed_view as_rows(random_program *self, listed_view view)
{
    size_t rows = view.rank && view.shape[0] && view.shape[0] <= MOST_ROWS ? view.shape[0] : 1;
    return listed_reshape(&self->maker, view, ABELE_DIMS(rows, view.count / rows));
}

static void add_wild_vertices(random_program *self, random_step *step, abele_compute_set *set)
{
    const listed_view written = as_rows(self, random_writable(self, below(self, GRIDS)));
    const size_t count = 1 + below(self, 9), dim = below(self, 2), extent = written.shape[dim];
    step->vertices = AB_ARENA_NEW(&self->maker.arena, random_vertex, count);
    for (size_t v = 0; v < count; v++) {
        const listed_view out =
            listed_slice(&self->maker, written, dim, extent * v / count, extent * (v + 1) / count);
        const listed_view in =
            below(self, 5)
                ? as_rows(self,
                          random_view(&self->maker, self->maker.variables.items[below(self, GRIDS + 1)], 4))
                : out;
        add_vertex(self, step, set, in, random_view_of(&self->maker, ABELE_UINT32, below(self, 20)), out);
    }
}

/* ---- Steps ---- */

static void choose_copy(random_program *self, random_step *step, bool is_local)
{
    if (!is_local) {
        const size_t variable =
            below(self, 2) || step->kind == KERNEL ? below(self, GRIDS) : GRIDS + 1 + below(self, 3);
        step->to = flat(self, random_writable(self, variable));
        step->from = random_view_of(&self->maker, abele_tensor_type(step->to.tensor), step->to.count);
        return;
    }
    const size_t *shape = self->maker.variables.items[0].shape;
    const ptrdiff_t height = 1 + (ptrdiff_t)below(self, shape[0] - 1),
                    width = 1 + (ptrdiff_t)below(self, shape[1] - 1);
    const ptrdiff_t y = (ptrdiff_t)below(self, shape[0] - (size_t)height),
                    x = (ptrdiff_t)below(self, shape[1] - (size_t)width);
    const ptrdiff_t down = (ptrdiff_t)below(self, 2), right = (ptrdiff_t)below(self, 2);
    step->to = flat(self, box(self, below(self, GRIDS), y + 1 - down, y + 1 - down + height, x, x + width));
    step->from =
        flat(self, box(self, below(self, GRIDS), y + down, y + down + height, x + right, x + right + width));
}

static random_step *random_leaf(random_program *self, bool is_local)
{
    random_step *step = AB_ARENA_NEW(&self->maker.arena, random_step, 1);
    const size_t kind = below(self, 20);
    step->kind = kind == 0 ? KERNEL : kind < 10 ? COPY : SET;
    if (step->kind == SET) {
        abele_compute_set *set = abele_graph_add_compute_set(self->maker.graph, NULL);
        (is_local ? add_stencil_vertices : add_wild_vertices)(self, step, set);
        step->program = abele_program_execute(set);
        return step;
    }
    choose_copy(self, step, is_local);
    const abele_operand operands[] = {{step->from.tensor, ABELE_OPERAND_READ},
                                      {step->to.tensor, ABELE_OPERAND_UPDATE}};
    step->program = step->kind == COPY ? abele_program_copy(step->from.tensor, step->to.tensor)
                                       : abele_program_kernel("reverse", 2, operands, NULL, 0);
    return step;
}

static random_step *wrap(random_program *self, random_step like, random_step *child)
{
    like.children = AB_ARENA_COPY(&self->maker.arena, &child, 1);
    like.program = like.kind == REPEAT
                       ? abele_program_repeat(like.count, child->program)
                       : abele_program_if(like.from.tensor, child->program, abele_program_sequence(0, NULL));
    return AB_ARENA_COPY(&self->maker.arena, &like, 1);
}

/* A loop round a sequence. Each step's program passes to its parent. */
static random_step *random_loop(random_program *self, bool is_local, size_t depth)
{
    random_step *sequence = AB_ARENA_NEW(&self->maker.arena, random_step, 1);
    *sequence = (random_step){
        .kind = SEQUENCE, .count = 1 + below(self, 5), .program = abele_program_sequence(0, NULL)};
    sequence->children = AB_ARENA_NEW(&self->maker.arena, random_step *, sequence->count);
    for (size_t c = 0; c < sequence->count; c++) {
        random_step *child = depth && below(self, 8) == 0 ? random_loop(self, is_local, depth - 1)
                                                          : random_leaf(self, is_local);
        if (c && below(self, 8) == 0) { /* the same step twice */
            abele_program_release(child->program);
            child = sequence->children[below(self, c)];
            abele_program_retain(child->program);
        } else if (below(self, 16) == 0) {
            child = wrap(
                self, (random_step){.kind = IF, .from = random_view_of(&self->maker, ABELE_UINT8, 1)}, child);
        }
        sequence->children[c] = child;
        sequence->program = abele_program_append(sequence->program, child->program);
    }
    return wrap(self,
                (random_step){.kind = REPEAT,
                              .count = depth && is_local ? 1 + below(self, 30) : below(self, 4) + depth},
                sequence);
}

/* Mix again, with rows that must be aligned, so that more fields are gathered and some are padded. */
static void register_types(void)
{
    abele_field fields[] = {ABELE_FIELD(Mix, rows), ABELE_FIELD(Mix, list), ABELE_FIELD(Mix, out),
                            ABELE_STATE_FIELD(Mix, calls)};
    abele_vertex_type type = {sizeof type, "PlainMix",        0,    sizeof(Mix), AB_COUNT_OF(fields),
                              fields,      abele_compute_Mix, false};
    assert_ok(abele_vertex_type_register(&type));
    type.name = "AlignedMix";
    fields[0].alignment = 16;
    fields[2].alignment = 8;
    assert_ok(abele_vertex_type_register(&type));
    assert_ok(abele_kernel_register(
        &(abele_kernel){sizeof(abele_kernel), "reverse", 0, .plan = plan_reverse, .run = run_reverse}));
}

static void begin(random_program *self, uint64_t seed, bool compiled, size_t ipus, size_t replicas)
{
    register_types();
    *self = (random_program){.maker = view_maker_create_on(seed, TILES / ipus, ipus, replicas),
                             .has_cxx = compiled && seed % 4 < 2,
                             .mix_type = compiled        ? "Mix"
                                         : seed % 5 == 0 ? "AlignedMix"
                                                         : "PlainMix"};
    abele_graph *graph = self->maker.graph;
    assert_ok(!compiled ||
              abele_graph_add_codelets(graph, NULL, ABELE_PATHS(SOURCE_DIR "/tests/support/codelets/mix.c")));
    assert_ok(!self->has_cxx ||
              abele_graph_add_codelets(graph, NULL,
                                       ABELE_PATHS(SOURCE_DIR "/tests/support/codelets/scribble.cpp")));
    self->tile_counters = AB_ARENA_NEW(&self->maker.arena, uint32_t, TILES);
}

void random_program_create(random_program *self, uint64_t seed, bool compiled)
{
    random_program_create_on(self, seed, compiled, 1, 1);
}

void random_program_create_on(random_program *self, uint64_t seed, bool compiled, size_t ipus,
                              size_t replicas)
{
    begin(self, seed, compiled, ipus, replicas);
    add_variables(self, true);
    self->root = random_loop(self, seed % 2 == 0, 1);
    self->executable = abele_compile(self->maker.graph, 1, &self->root->program, NULL);
    assert_ok(self->executable && ab_executable_validate(self->executable));
}

static void compile_operators(random_program *self)
{
    add_variables(self, false);
    abele_program *programs[3];
    const size_t count = 1 + below(self, AB_COUNT_OF(programs));
    random_operator_programs(self, count, programs);
    self->executable = abele_compile(self->maker.graph, count, programs, NULL);
    assert_ok(self->executable && ab_executable_validate(self->executable));
}

void random_program_create_with_operators(random_program *self, uint64_t seed)
{
    begin(self, seed, false, 1, seed % 7 ? 1 : 2);
    compile_operators(self);
}

void random_program_create_with_failures(random_program *self, uint64_t seed)
{
    begin(self, seed, false, 1, seed % 3 ? 1 : 2);
    self->has_failures = true;
    compile_operators(self);
}

abele_program *random_program_leaf(random_program *self)
{
    return random_leaf(self, below(self, 2))->program;
}

void random_program_free(random_program *self)
{
    abele_executable_release(self->executable);
    view_maker_free(&self->maker);
}

ab_tuning random_program_tuning(uint64_t seed)
{
    return (ab_tuning){.private_cache = (size_t)64 << seed % 5 * 2,
                       .shared_cache = 2048,
                       .share_above_ns = 0,
                       .largest_move = (size_t)16 << seed % 7,
                       .largest_job = (size_t)256 << seed % 11,
                       .stream_above = seed % 2 ? 0 : SIZE_MAX,
                       .forced_lanes = seed % 13 < 4 ? 1U << seed % 13 : 0,
                       .least_steered = seed % 4,
                       .fuse_above_ns = seed % 3 ? 0 : 1,
                       .task_ns = seed % 3 ? 0.01 : 300,
                       .team_threads = 1 + seed % 4,
                       .search_share = seed % 2 ? 1e12 : 0};
}
