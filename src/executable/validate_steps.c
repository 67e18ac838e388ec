/* See validate_steps.h. */
#include "executable/validate_steps.h"

#include "tensor/type.h"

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

static ab_flaw check_copy(const ab_validator *self, const ab_step *step)
{
    const ab_view *view = &step->views[0];
    AB_REQUIRE(view->type != ABELE_NO_TYPE && view->block_count == 0, "is a copy with a malformed view");
    size_t unclaimed = view->count;
    for (size_t i = 0; i < step->move_count; i++) {
        const ab_move *move = &step->moves[i];
        AB_CHECK(ab_validate_elements(self, &move->source, view->type, &unclaimed));
        AB_REQUIRE(move->destination < self->executable->variables.count,
                   "copies to a variable that does not exist");
        const ab_variable *destination = &self->executable->variables.items[move->destination];
        AB_REQUIRE(ab_view_holds(view, destination->type, view->count), "copies to elements of another size");
        AB_REQUIRE(ab_block_is_within(&move->source, true, destination->count) &&
                       (size_t)ab_block_count(&move->source) <= destination->count,
                   "copies to outside a variable");
    }
    return NULL;
}

static ab_flaw check_allowance(const ab_validator *self, const ab_allowance *allowance)
{
    const size_t tiles = ab_executable_tiles(self->executable);
    size_t allowed = 0;
    for (const ab_tile_run *run = allowance->runs; run != allowance->runs + allowance->run_count; run++) {
        AB_REQUIRE(run->begin < run->end && run->end <= tiles, "is allowed tiles that do not exist");
        allowed += run->end - run->begin;
    }
    return allowed > 0 && allowed <= tiles ? NULL : "is allowed no tiles, or more than there are";
}

static ab_flaw check_kernel(const ab_validator *self, const ab_kernel_step *kernel)
{
    for (size_t i = 0; i < kernel->operand_count; i++) {
        const ab_kernel_operand *operand = &kernel->operands[i];
        AB_REQUIRE(operand->use & ABELE_OPERAND_UPDATE, "has an operand that is neither read nor written");
        AB_CHECK(ab_validate_view(self, &operand->view));
        AB_CHECK(ab_validate_shape(operand->rank, operand->shape, operand->view.count));
    }
    return kernel->allowance ? check_allowance(self, kernel->allowance) : NULL;
}

static ab_flaw check_choice(const ab_step *step)
{
    AB_REQUIRE(step->views[0].count == 1 && ab_type_is_integral(step->views[0].type),
               "has a predicate that is not one integer");
    for (size_t i = 2; step->kind == AB_STEP_SWITCH && i < step->child_count; i++)
        AB_REQUIRE(step->cases[i - 2] < step->cases[i - 1], "has cases out of order");
    return NULL;
}

static ab_flaw check_transfer(const ab_validator *self, const ab_step *step)
{
    AB_REQUIRE(step->index < self->executable->streams.count, "uses a stream that does not exist");
    const ab_stream *stream = &self->executable->streams.items[step->index];
    AB_REQUIRE((stream->kind == ABELE_STREAM_OUT) == (step->kind == AB_STEP_SEND),
               "uses a stream in the wrong direction");
    AB_REQUIRE(ab_view_holds(&step->views[0], stream->type, stream->count), "does not match its stream");
    return NULL;
}

static ab_flaw check_row_copy(const ab_validator *self, const ab_step *step)
{
    AB_REQUIRE(step->index < self->executable->remote_buffers.count,
               "uses a remote buffer that does not exist");
    const ab_remote_buffer *buffer = &self->executable->remote_buffers.items[step->index];
    const ab_view *data = &step->views[0], *numbers = &step->views[1];
    AB_REQUIRE(numbers->count == 0 || ab_type_is_integral(numbers->type),
               "numbers its rows with something else than integers");
    const size_t rows = numbers->count ? numbers->count : data->count / AB_MAX(buffer->count, 1);
    size_t count;
    AB_REQUIRE(!__builtin_mul_overflow(rows, buffer->count, &count) &&
                   ab_view_holds(data, buffer->type, count),
               "does not match its remote buffer");
    return NULL;
}

static ab_flaw check_host_call(const ab_validator *self, const ab_step *step)
{
    AB_REQUIRE(step->index < self->executable->host_functions.count,
               "calls a host function that does not exist");
    const ab_host_function *function = &self->executable->host_functions.items[step->index];
    AB_REQUIRE(step->view_count == function->input_count + function->output_count,
               "has the wrong number of arguments");
    for (size_t i = 0; i < step->view_count; i++)
        AB_REQUIRE(ab_view_holds(&step->views[i], function->arguments[i].type, function->arguments[i].count),
                   "has an argument that does not match its host function");
    return NULL;
}

static ab_flaw check_collective(const ab_validator *self, const ab_step *step)
{
    const abele_collective *collective = step->collective;
    const size_t members = collective->members, span = members * collective->stride;
    AB_REQUIRE(span > 0 && self->executable->replica_count % span == 0,
               "has groups that do not divide the replicas");
    if (collective->kind == ABELE_ASSERT_EQUAL)
        return NULL;

    const ab_view *from = &step->views[0];
    const size_t count = collective->kind == ABELE_ALL_GATHER       ? from->count * members
                         : collective->kind == ABELE_REDUCE_SCATTER ? ab_divide_up(from->count, members)
                                                                    : from->count;
    AB_REQUIRE(ab_view_holds(&step->views[1], from->type, count),
               "has an output that does not match its input");
    if (collective->kind == ABELE_ALL_TO_ALL)
        AB_REQUIRE(from->count % members == 0, "has an input that does not divide among its members");
    else if (collective->kind != ABELE_ALL_GATHER)
        AB_REQUIRE(from->type != ABELE_QUARTER, "reduces quarters");
    return NULL;
}

static ab_flaw check_kind(const ab_validator *self, const ab_step *step)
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
        return ab_view_holds(&step->views[0], ABELE_UINT32, 2) ? NULL : "does not count into two words";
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

ab_flaw ab_validate_step(ab_validator *self, size_t index)
{
    const ab_step *step = &self->executable->steps.items[index];
    AB_REQUIRE(allows(step_forms[step->kind].children, step->child_count),
               "has the wrong number of children");
    AB_REQUIRE(allows(step_forms[step->kind].views, step->view_count), "has the wrong number of views");
    AB_REQUIRE(step->depth - 1 <= AB_MAX_STEP_DEPTH, "nests too deeply");

    for (size_t i = 0; i < step->view_count; i++) {
        if (step->kind != AB_STEP_COPY)
            AB_CHECK(ab_validate_view(self, &step->views[i]));
        if (step->shapes)
            AB_CHECK(ab_validate_shape(step->shapes[i].rank, step->shapes[i].extents, step->views[i].count));
    }
    return check_kind(self, step);
}

ab_flaw ab_validate_program(ab_validator *self, size_t index)
{
    const abele_executable *executable = self->executable;
    return executable->programs.items[index] < executable->steps.count
               ? NULL
               : "begins with a step that does not exist";
}
