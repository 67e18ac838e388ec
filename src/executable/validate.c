/* Each check returns NULL, or a phrase that says what is wrong with its object. Objects are checked in an
 * order in which each relies only on those before it. Enumerations, ranks of blocks and single counts are
 * already in range, and arrays have their stated lengths: reading the file sees to that. */
#include "executable/validate.h"

#include "base/error.h"
#include "codelet/types/layout.h"
#include "executable/cover.h"
#include "tensor/type.h"

typedef const char *fault;

/* So that sums over all variables, in all replicas and with any padding, are far from overflowing. */
static const uint64_t max_total_bytes = UINT64_C(1) << 56;

typedef struct validator {
    const abele_executable *executable;
    size_t tiles;
    uint64_t cover_point;
    uint64_t total_bytes;
    bool has_random_state;
    ab_arena phrases;
} validator;

#define REQUIRE(condition, phrase)                                                                           \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            return (phrase);                                                                                 \
    } while (0)

#define CHECK(call)                                                                                          \
    do {                                                                                                     \
        const fault fault_ = (call);                                                                         \
        if (fault_)                                                                                          \
            return fault_;                                                                                   \
    } while (0)

/* ---- Blocks and views ---- */

static fault check_shape(size_t rank, const size_t *extents, size_t count)
{
    REQUIRE(rank <= ABELE_MAX_RANK, "has too many dimensions");
    size_t product = 1;
    bool overflows = false, is_empty = false;
    for (size_t dim = 0; dim < rank; dim++) {
        overflows |= __builtin_mul_overflow(product, extents[dim], &product);
        is_empty |= extents[dim] == 0;
    }
    REQUIRE(is_empty ? count == 0 : !overflows && product == count,
            "has a shape that does not match its size");
    return NULL;
}

/* Whether all of the block's places, or its elements, are within [0, limit). */
static bool is_within(const ab_block *block, bool places, size_t limit)
{
    int64_t lowest = places ? block->place : block->offset, highest = lowest;
    for (uint32_t d = 0; d < block->rank; d++) {
        const ab_axis *axis = &block->axes[d];
        int64_t span;
        if (__builtin_mul_overflow(places ? axis->place_stride : axis->stride, axis->extent - 1, &span) ||
            __builtin_add_overflow(lowest, AB_MIN(span, 0), &lowest) ||
            __builtin_add_overflow(highest, AB_MAX(span, 0), &highest))
            return false;
    }
    return lowest >= 0 && highest < (int64_t)limit;
}

/* Checks the block's elements, which are of `type`, and takes their number from `*unclaimed`. */
static fault check_elements(const validator *self, const ab_block *block, abele_type type, size_t *unclaimed)
{
    REQUIRE(block->variable < self->executable->variables.count, "refers to a variable that does not exist");
    const ab_variable *variable = &self->executable->variables.items[block->variable];
    REQUIRE(abele_type_size(variable->type) == abele_type_size(type),
            "has elements of another size than its variable's");
    size_t count = 1;
    for (uint32_t d = 0; d < block->rank; d++)
        REQUIRE(block->axes[d].extent >= 2 && !__builtin_mul_overflow(count, block->axes[d].extent, &count),
                "has a block with an impossible extent");
    REQUIRE(count <= *unclaimed, "has blocks that hold more elements than it has");
    *unclaimed -= count;
    REQUIRE(is_within(block, false, variable->count), "reaches outside a variable");
    return NULL;
}

static fault check_view(const validator *self, const ab_view *view)
{
    REQUIRE(view->type != ABELE_NO_TYPE, "has a view without a type");
    size_t unclaimed = view->count;
    ab_cover places = {.point = self->cover_point};
    for (size_t i = 0; i < view->block_count; i++) {
        const ab_block *block = &view->blocks[i];
        CHECK(check_elements(self, block, view->type, &unclaimed));
        REQUIRE(is_within(block, true, view->count), "has a block outside its view");
        REQUIRE(i == 0 || block[-1].place < block->place, "has blocks out of order");
        for (uint32_t d = 0; d < block->rank; d++)
            REQUIRE(block->axes[d].place_stride > (d + 1 < block->rank ? block->axes[d + 1].place_stride : 0),
                    "has axes out of order");
        ab_cover_add(&places, block, true);
    }
    REQUIRE(unclaimed == 0 && ab_cover_is_exact(&places, view->count),
            "has blocks that do not make up its view");
    return NULL;
}

static bool holds(const ab_view *view, abele_type type, size_t count)
{
    return abele_type_size(view->type) == abele_type_size(type) && view->count == count;
}

/* ---- Variables ---- */

static fault add_bytes(validator *self, abele_type type, size_t count)
{
    self->total_bytes += count * abele_type_size(type);
    REQUIRE(self->total_bytes <= max_total_bytes, "takes the total past 2^56 bytes");
    return NULL;
}

static fault check_variable(validator *self, size_t index)
{
    const ab_variable *variable = &self->executable->variables.items[index];
    REQUIRE(variable->type != ABELE_NO_TYPE, "has no type");
    CHECK(check_shape(variable->rank, variable->shape, variable->count));
    CHECK(add_bytes(self, variable->type, variable->count));
    if (variable->kind == AB_VARIABLE_REPLICA_INDEX)
        REQUIRE(variable->type == ABELE_UINT32 && variable->count == 1,
                "is a replica index of the wrong form");
    if (variable->kind == AB_VARIABLE_RANDOM_STATE) {
        const size_t count = self->tiles * ab_random_state_per_tile(self->executable);
        REQUIRE(variable->type == ABELE_UINT32 && variable->count == count,
                "is a random state of the wrong form");
        REQUIRE(!self->has_random_state, "is a second random state");
        self->has_random_state = true;
    }

    size_t unplaced = variable->count;
    ab_cover elements = {.point = self->cover_point};
    for (size_t i = 0; i < variable->placement_count; i++) {
        const ab_placement *placement = &variable->placements[i];
        REQUIRE(placement->tile < self->tiles, "is on a tile that does not exist");
        REQUIRE(placement->block.variable == index, "has another variable's placement");
        CHECK(check_elements(self, &placement->block, variable->type, &unplaced));
        ab_cover_add(&elements, &placement->block, false);
    }
    REQUIRE(unplaced == 0 && ab_cover_is_exact(&elements, variable->count),
            "does not have each element on one tile");
    return NULL;
}

static fault check_initialiser(validator *self, size_t index)
{
    const ab_initialiser *initialiser = &self->executable->initialisers.items[index];
    REQUIRE(initialiser->value_count == 1 || initialiser->value_count == initialiser->view.count,
            "has the wrong number of values");
    return check_view(self, &initialiser->view);
}

/* ---- Compute sets ---- */

static fault check_vertex_type(validator *self, size_t index)
{
    const ab_vertex_type *type = &self->executable->vertex_types.items[index];
    if (type->module) /* it was checked once with its module, however many entries refer to it */
        return NULL;
    const char *unsound = ab_layout_fault(&self->phrases, type);
    REQUIRE(!unsound, ab_arena_format(&self->phrases, "is malformed: %s", unsound));
    for (size_t i = 0; i < type->constraint_count; i++)
        REQUIRE(type->constraints[i].first < type->field_count &&
                    type->constraints[i].second < type->field_count,
                "constrains a field that does not exist");
    return NULL;
}

static fault check_rows(const ab_field *field, abele_field_form form)
{
    const size_t count = field->view.count, rows = field->row_count;
    REQUIRE(form == ABELE_FORM_ROWS ? rows <= UINT32_MAX : rows == 1,
            "has a field with the wrong number of rows");
    REQUIRE(form != ABELE_FORM_SCALAR || count == 1, "has a scalar field that is not one element");
    if (!field->row_ends) {
        REQUIRE(rows ? count % rows == 0 && count / rows <= UINT32_MAX : count == 0,
                "has a field that does not divide into its rows");
        return NULL;
    }
    size_t begin = 0;
    for (size_t row = 0; row < rows; begin = field->row_ends[row++])
        REQUIRE(field->row_ends[row] >= begin && field->row_ends[row] - begin <= UINT32_MAX,
                "has a row of impossible length");
    REQUIRE(begin == count, "has a field that does not divide into its rows");
    return NULL;
}

static fault check_field(validator *self, const ab_field *field, const abele_field *declared)
{
    REQUIRE(holds(&field->view, declared->type, field->view.count), "has a field of the wrong type");
    CHECK(check_rows(field, declared->form));
    if (declared->role == ABELE_STATE) {
        REQUIRE(field->view.block_count == 0, "has state that is connected");
        return add_bytes(self, declared->type, field->view.count);
    }
    REQUIRE(field->binding != AB_BIND_PRIVATE || declared->role == ABELE_INPUT,
            "has an output that is bound as an input");
    return check_view(self, &field->view);
}

static fault check_set(validator *self, size_t index)
{
    const ab_compute_set *set = &self->executable->sets.items[index];
    for (size_t i = 0; i < set->vertex_count; i++) {
        const ab_vertex *vertex = &set->vertices[i];
        const ab_vertex_type *type = &self->executable->vertex_types.items[vertex->type];
        REQUIRE(vertex->tile < self->tiles, "has a vertex on a tile that does not exist");
        REQUIRE(self->has_random_state || !(type->traits & AB_TRAIT_RANDOM),
                "has a vertex that lacks its random state");
        for (size_t j = 0; j < type->field_count; j++)
            CHECK(check_field(self, &vertex->fields[j], &type->fields[j]));
    }
    return NULL;
}

/* ---- The host ---- */

static fault check_handle(validator *self, const ab_host_handle *handle)
{
    CHECK(check_shape(handle->rank, handle->shape, handle->view.count));
    return check_view(self, &handle->view);
}

static fault check_host_read(validator *self, size_t index)
{
    return check_handle(self, &self->executable->host_reads.items[index]);
}

static fault check_host_write(validator *self, size_t index)
{
    return check_handle(self, &self->executable->host_writes.items[index]);
}

static fault check_stream(validator *self, size_t index)
{
    return self->executable->streams.items[index].type == ABELE_NO_TYPE ? "has no type" : NULL;
}

static fault check_remote_buffer(validator *self, size_t index)
{
    return self->executable->remote_buffers.items[index].type == ABELE_NO_TYPE ? "has no type" : NULL;
}

/* ---- Steps ---- */

enum { ANY = -1 };

static const struct {
    int children, views;
} step_forms[] = {
    [AB_STEP_COPY] = {0, 1},         [AB_STEP_EXECUTE] = {0, 0},    [AB_STEP_KERNEL] = {0, 0},
    [AB_STEP_WRITE_UNDEF] = {0, 1},  [AB_STEP_SYNC] = {0, 0},       [AB_STEP_SEQUENCE] = {ANY, 0},
    [AB_STEP_REPEAT] = {1, 0},       [AB_STEP_WHILE] = {2, 1},      [AB_STEP_IF] = {2, 1},
    [AB_STEP_SWITCH] = {ANY, 1},     [AB_STEP_ABORT] = {0, ANY},    [AB_STEP_CYCLE_STAMP] = {0, 1},
    [AB_STEP_COUNT_CYCLES] = {1, 1}, [AB_STEP_RECEIVE] = {0, 1},    [AB_STEP_SEND] = {0, 1},
    [AB_STEP_LOAD_ROWS] = {0, 2},    [AB_STEP_STORE_ROWS] = {0, 2}, [AB_STEP_CALL_HOST] = {0, ANY},
    [AB_STEP_PRINT] = {0, 1},        [AB_STEP_COLLECTIVE] = {0, 2},
};

static bool allows(int wanted, size_t count)
{
    return wanted == ANY || (size_t)wanted == count;
}

static fault check_copy(const validator *self, const ab_step *step)
{
    const ab_view *view = &step->views[0];
    REQUIRE(view->type != ABELE_NO_TYPE && view->block_count == 0, "is a copy with a malformed view");
    size_t unclaimed = view->count;
    for (size_t i = 0; i < step->move_count; i++) {
        const ab_move *move = &step->moves[i];
        CHECK(check_elements(self, &move->source, view->type, &unclaimed));
        REQUIRE(move->destination < self->executable->variables.count,
                "copies to a variable that does not exist");
        const ab_variable *destination = &self->executable->variables.items[move->destination];
        REQUIRE(holds(view, destination->type, view->count), "copies to elements of another size");
        REQUIRE(is_within(&move->source, true, destination->count) &&
                    (size_t)ab_block_count(&move->source) <= destination->count,
                "copies to outside a variable");
    }
    return NULL;
}

static fault check_allowance(const validator *self, const ab_allowance *allowance)
{
    const size_t tiles = ab_executable_tiles(self->executable);
    size_t allowed = 0;
    for (const ab_tile_run *run = allowance->runs; run != allowance->runs + allowance->run_count; run++) {
        REQUIRE(run->begin < run->end && run->end <= tiles, "is allowed tiles that do not exist");
        allowed += run->end - run->begin;
    }
    return allowed > 0 && allowed <= tiles ? NULL : "is allowed no tiles, or more than there are";
}

static fault check_kernel(const validator *self, const ab_kernel_step *kernel)
{
    for (size_t i = 0; i < kernel->operand_count; i++) {
        const ab_kernel_operand *operand = &kernel->operands[i];
        REQUIRE(operand->use & ABELE_OPERAND_UPDATE, "has an operand that is neither read nor written");
        CHECK(check_view(self, &operand->view));
        CHECK(check_shape(operand->rank, operand->shape, operand->view.count));
    }
    return kernel->allowance ? check_allowance(self, kernel->allowance) : NULL;
}

static fault check_choice(const ab_step *step)
{
    REQUIRE(step->views[0].count == 1 && ab_type_is_integral(step->views[0].type),
            "has a predicate that is not one integer");
    for (size_t i = 2; step->kind == AB_STEP_SWITCH && i < step->child_count; i++)
        REQUIRE(step->cases[i - 2] < step->cases[i - 1], "has cases out of order");
    return NULL;
}

static fault check_transfer(const validator *self, const ab_step *step)
{
    REQUIRE(step->index < self->executable->streams.count, "uses a stream that does not exist");
    const ab_stream *stream = &self->executable->streams.items[step->index];
    REQUIRE((stream->kind == ABELE_STREAM_OUT) == (step->kind == AB_STEP_SEND),
            "uses a stream in the wrong direction");
    REQUIRE(holds(&step->views[0], stream->type, stream->count), "does not match its stream");
    return NULL;
}

static fault check_row_copy(const validator *self, const ab_step *step)
{
    REQUIRE(step->index < self->executable->remote_buffers.count, "uses a remote buffer that does not exist");
    const ab_remote_buffer *buffer = &self->executable->remote_buffers.items[step->index];
    const ab_view *data = &step->views[0], *numbers = &step->views[1];
    REQUIRE(numbers->count == 0 || ab_type_is_integral(numbers->type),
            "numbers its rows with something else than integers");
    const size_t rows = numbers->count ? numbers->count : data->count / AB_MAX(buffer->count, 1);
    size_t count;
    REQUIRE(!__builtin_mul_overflow(rows, buffer->count, &count) && holds(data, buffer->type, count),
            "does not match its remote buffer");
    return NULL;
}

static fault check_host_call(const validator *self, const ab_step *step)
{
    REQUIRE(step->index < self->executable->host_functions.count,
            "calls a host function that does not exist");
    const ab_host_function *function = &self->executable->host_functions.items[step->index];
    REQUIRE(step->view_count == function->input_count + function->output_count,
            "has the wrong number of arguments");
    for (size_t i = 0; i < step->view_count; i++)
        REQUIRE(holds(&step->views[i], function->arguments[i].type, function->arguments[i].count),
                "has an argument that does not match its host function");
    return NULL;
}

static fault check_collective(const validator *self, const ab_step *step)
{
    const abele_collective *collective = step->collective;
    const size_t members = collective->members, span = members * collective->stride;
    REQUIRE(span > 0 && self->executable->replica_count % span == 0,
            "has groups that do not divide the replicas");
    if (collective->kind == ABELE_ASSERT_EQUAL)
        return NULL;

    const ab_view *from = &step->views[0];
    const size_t count = collective->kind == ABELE_ALL_GATHER       ? from->count * members
                         : collective->kind == ABELE_REDUCE_SCATTER ? ab_divide_up(from->count, members)
                                                                    : from->count;
    REQUIRE(holds(&step->views[1], from->type, count), "has an output that does not match its input");
    if (collective->kind == ABELE_ALL_TO_ALL)
        REQUIRE(from->count % members == 0, "has an input that does not divide among its members");
    else if (collective->kind != ABELE_ALL_GATHER)
        REQUIRE(from->type != ABELE_QUARTER, "reduces quarters");
    return NULL;
}

static fault check_kind(const validator *self, const ab_step *step)
{
    switch (step->kind) {
    case AB_STEP_COPY:
        return check_copy(self, step);
    case AB_STEP_EXECUTE:
        return step->index < self->executable->sets.count ? NULL : "runs a compute set that does not exist";
    case AB_STEP_KERNEL:
        return check_kernel(self, step->kernel);
    case AB_STEP_WHILE:
    case AB_STEP_IF:
    case AB_STEP_SWITCH:
        return check_choice(step);
    case AB_STEP_ABORT:
    case AB_STEP_PRINT:
        return step->text && (step->shapes || step->view_count == 0) ? NULL : "lacks its text or its shapes";
    case AB_STEP_CYCLE_STAMP:
    case AB_STEP_COUNT_CYCLES:
        return holds(&step->views[0], ABELE_UINT32, 2) ? NULL : "does not count into two words";
    case AB_STEP_RECEIVE:
    case AB_STEP_SEND:
        return check_transfer(self, step);
    case AB_STEP_LOAD_ROWS:
    case AB_STEP_STORE_ROWS:
        return check_row_copy(self, step);
    case AB_STEP_CALL_HOST:
        return check_host_call(self, step);
    case AB_STEP_COLLECTIVE:
        return check_collective(self, step);
    case AB_STEP_WRITE_UNDEF:
    case AB_STEP_SYNC:
    case AB_STEP_SEQUENCE:
    case AB_STEP_REPEAT:
        break;
    }
    return NULL;
}

static fault check_step(validator *self, size_t index)
{
    const ab_step *step = &self->executable->steps.items[index];
    REQUIRE(allows(step_forms[step->kind].children, step->child_count), "has the wrong number of children");
    REQUIRE(allows(step_forms[step->kind].views, step->view_count), "has the wrong number of views");
    REQUIRE(step->depth - 1 <= AB_MAX_STEP_DEPTH, "nests too deeply");

    for (size_t i = 0; i < step->view_count; i++) {
        if (step->kind != AB_STEP_COPY)
            CHECK(check_view(self, &step->views[i]));
        if (step->shapes)
            CHECK(check_shape(step->shapes[i].rank, step->shapes[i].extents, step->views[i].count));
    }
    return check_kind(self, step);
}

static fault check_program(validator *self, size_t index)
{
    const abele_executable *executable = self->executable;
    return executable->programs.items[index] < executable->steps.count
               ? NULL
               : "begins with a step that does not exist";
}

/* ---- The whole ---- */

static bool check_each(validator *self, const char *noun, size_t count, fault check(validator *, size_t))
{
    for (size_t i = 0; i < count; i++) {
        const fault found = check(self, i);
        if (found)
            return ab_fail(ABELE_ERROR_FILE, "the executable is damaged (%s %zu %s); build it again", noun, i,
                           found);
    }
    return true;
}

bool ab_executable_validate(const abele_executable *executable)
{
    const uint64_t *target = executable->target.values;
    const size_t replicas = executable->replica_count;
    if (replicas == 0 || target[ABELE_TARGET_IPUS] % replicas != 0 || target[ABELE_TARGET_TILES] < replicas)
        return ab_fail(
            ABELE_ERROR_FILE,
            "the executable is damaged (its %zu replicas do not divide its target); build it again",
            replicas);

    validator self = {
        .executable = executable, .tiles = ab_executable_tiles(executable), .cover_point = ab_cover_point()};
    const bool ok =
        check_each(&self, "variable", executable->variables.count, check_variable) &&
        check_each(&self, "initialiser", executable->initialisers.count, check_initialiser) &&
        check_each(&self, "vertex type", executable->vertex_types.count, check_vertex_type) &&
        check_each(&self, "compute set", executable->sets.count, check_set) &&
        check_each(&self, "host read", executable->host_reads.count, check_host_read) &&
        check_each(&self, "host write", executable->host_writes.count, check_host_write) &&
        check_each(&self, "stream", executable->streams.count, check_stream) &&
        check_each(&self, "remote buffer", executable->remote_buffers.count, check_remote_buffer) &&
        check_each(&self, "step", executable->steps.count, check_step) &&
        check_each(&self, "program", executable->programs.count, check_program);
    ab_arena_free(&self.phrases);
    return ok;
}
