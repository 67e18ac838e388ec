/* The programs that do one thing to tensors. Each checks here all that can be known before compiling. */
#include "base/error.h"
#include "executable/footprint.h"
#include "executable/kernel_call.h"
#include "executable/kernel_registry.h"
#include "graph/program.h"
#include "tensor/type.h"

#include <abele/binding.h>
#include <string.h>

static ab_use use_of(const abele_program *program, size_t index)
{
    const ab_kernel_details *details = program->details;
    if (program->kind == AB_STEP_KERNEL)
        return ab_operand_use((unsigned char)details->bytes[details->parameter_bytes + index]);
    return ab_view_use(program->kind, index,
                       program->kind == AB_STEP_CALL_HOST
                           ? &program->graph->contents->host_functions.items[program->index]->description
                           : NULL);
}

bool ab_program_writes(const abele_program *program, size_t index)
{
    return use_of(program, index) != AB_USE_READ;
}

bool ab_program_reads(const abele_program *program, size_t index)
{
    return ab_use_needs_values(use_of(program, index));
}

static abele_program *create(ab_step_kind kind, size_t count, const abele_tensor *const *tensors)
{
    return ab_program_create(ab_step_kind_name(kind), kind, count, tensors);
}

/* Gives the program the number of a set, stream, buffer or function of `graph`. */
static abele_program *refer_to(abele_program *program, abele_graph *graph, size_t index)
{
    if (program)
        program->index = (uint32_t)index;
    return ab_program_join_graph(program, graph);
}

/* Returns the program if `is_valid` and it may write all that it does. Otherwise an error has been recorded.
 */
static abele_program *checked(abele_program *program, bool is_valid, const char *writer)
{
    for (size_t t = 0; is_valid && t < program->tensor_count; t++) {
        if (!ab_program_writes(program, t))
            continue;
        is_valid = ab_check_writable(writer, program->tensors[t]);
        for (size_t other = 0; is_valid && other < t; other++)
            if (ab_program_writes(program, other) &&
                abele_tensor_overlaps(program->tensors[other], program->tensors[t]))
                is_valid = ab_fail(ABELE_ERROR_WRITE_CONFLICT, "%s writes both %s and %s, which overlap",
                                   writer, ab_tensor_phrase(program->tensors[other]).text,
                                   ab_tensor_phrase(program->tensors[t]).text);
    }
    return is_valid ? program : ab_program_discard(program);
}

static bool holds(const char *what, const abele_tensor *tensor, abele_type type, size_t count)
{
    if (tensor->type != type)
        return ab_fail(ABELE_ERROR_TYPE, "%s takes elements of type %s, but was given %s", what,
                       abele_type_name(type), ab_tensor_phrase(tensor).text);
    return tensor->count == count ||
           ab_fail(ABELE_ERROR_SHAPE, "%s takes %zu element%s, but was given %s, which has %zu", what, count,
                   count == 1 ? "" : "s", ab_tensor_phrase(tensor).text, tensor->count);
}

/* ---- Work ---- */

abele_program *abele_program_execute(const abele_compute_set *set)
{
    return ab_given(set) ? refer_to(create(AB_STEP_EXECUTE, 0, NULL), set->graph, set->number) : NULL;
}

abele_program *ab_program_copy_elements(const abele_tensor *from, const abele_tensor *to)
{
    abele_program *copy = create(AB_STEP_COPY, ABELE_TENSORS(from, to));
    if (!copy)
        return NULL;
    return checked(
        copy,
        (from->type == to->type && from->count == to->count) ||
            holds(ab_phrase_of("a copy to %s", ab_tensor_phrase(to).text).text, from, to->type, to->count),
        "a copy");
}

abele_program *abele_program_write_undef(const abele_tensor *tensor)
{
    return create(AB_STEP_WRITE_UNDEF, 1, &tensor);
}

static bool plan_kernel(abele_program *program, ab_kernel_details *details)
{
    ab_arena arena = {0};
    ab_kernel_operand *operands = AB_ARENA_NEW(&arena, ab_kernel_operand, program->tensor_count);
    for (size_t t = 0; t < program->tensor_count; t++) {
        const abele_tensor *tensor = program->tensors[t];
        operands[t] = (ab_kernel_operand){.view = {.type = tensor->type, .count = tensor->count},
                                          .rank = tensor->rank,
                                          .shape = tensor->shape,
                                          .use = (unsigned)details->bytes[details->parameter_bytes + t]};
    }
    const ab_kernel_step step = {details->kernel->name,
                                 details->kernel->version,
                                 program->tensor_count,
                                 operands,
                                 details->parameter_bytes,
                                 details->bytes,
                                 0,
                                 .allowance = NULL};
    ab_kernel_call call;
    const bool is_accepted =
        ab_kernel_call_plan(&call, &step, &arena) && ab_kernel_call_check_regions(&call, &step);
    details->cycles = call.plan.cycles;
    ab_arena_free(&arena);
    return is_accepted;
}

abele_program *abele_program_kernel(const char *name, size_t operand_count, const abele_operand *operands,
                                    const void *parameters, size_t parameter_bytes)
{
    if (!ab_given(name) || (operand_count && !ab_given(operands)) ||
        (parameter_bytes && !ab_given(parameters)))
        return NULL;
    const abele_kernel *kernel = ab_kernel_find_newest(name);
    if (!kernel)
        return NULL;
    for (size_t o = 0; o < operand_count; o++)
        if (!(operands[o].use & ABELE_OPERAND_UPDATE) || operands[o].use >= 2 * ABELE_OPERAND_ELEMENTWISE)
            return ab_fail(ABELE_ERROR_ARGUMENT,
                           "kernel '%s': operand %zu has use %u; it must be read, written or both", name, o,
                           operands[o].use);

    ab_kernel_details *details = ab_alloc(1, sizeof *details + parameter_bytes + operand_count);
    details->kernel = kernel;
    details->parameter_bytes = parameter_bytes;
    if (parameter_bytes)
        memcpy(details->bytes, parameters, parameter_bytes);
    const abele_tensor **tensors = AB_NEW(const abele_tensor *, operand_count);
    for (size_t o = 0; o < operand_count; o++) {
        tensors[o] = operands[o].tensor;
        details->bytes[parameter_bytes + o] = (char)operands[o].use;
    }
    abele_program *program = ab_program_create(name, AB_STEP_KERNEL, operand_count, tensors);
    free(tensors);
    if (!program) {
        free(details);
        return NULL;
    }
    program->details = details;
    return checked(program, plan_kernel(program, details), name);
}

/* ---- Control ---- */

abele_program *abele_program_sync(bool across_ipus)
{
    abele_program *sync = create(AB_STEP_SYNC, 0, NULL);
    sync->number = across_ipus;
    return sync;
}

abele_program *abele_program_abort(const char *message, size_t count, const abele_tensor *const *tensors)
{
    abele_program *program = create(AB_STEP_ABORT, count, tensors);
    if (program)
        program->text = ab_strdup(message ? message : "");
    return program;
}

static abele_program *create_timer(ab_step_kind kind, const abele_tensor *cycles)
{
    abele_program *program = create(kind, 1, &cycles);
    const char *verb = ab_step_kind_name(kind);
    return program ? checked(program, holds(verb, cycles, ABELE_UINT32, 2), verb) : NULL;
}

abele_program *abele_program_cycle_stamp(const abele_tensor *stamp)
{
    return create_timer(AB_STEP_CYCLE_STAMP, stamp);
}

abele_program *abele_program_count_cycles(abele_program *body, const abele_tensor *cycles)
{
    return ab_program_adopt(create_timer(AB_STEP_COUNT_CYCLES, cycles), body);
}

/* ---- The host ---- */

static abele_program *create_transfer(ab_step_kind kind, const abele_stream *stream,
                                      const abele_tensor *tensor)
{
    abele_program *program =
        ab_given(stream) ? refer_to(create(kind, 1, &tensor), stream->graph, stream->number) : NULL;
    if (!program)
        return NULL;
    const ab_stream *described = &stream->description;
    const ab_phrase what = ab_phrase_of("stream '%s'", described->name);
    const bool is_out = described->kind == ABELE_STREAM_OUT;
    const bool goes_that_way = is_out == (kind == AB_STEP_SEND) ||
                               ab_fail(ABELE_ERROR_PROGRAM, "%s goes %s the host, so it cannot be copied %s",
                                       what.text, is_out ? "to" : "from", is_out ? "from" : "to");
    return checked(program, goes_that_way && holds(what.text, tensor, described->type, described->count),
                   what.text);
}

abele_program *abele_program_receive(const abele_stream *stream, const abele_tensor *to)
{
    return create_transfer(AB_STEP_RECEIVE, stream, to);
}

abele_program *abele_program_send(const abele_tensor *from, const abele_stream *stream)
{
    return create_transfer(AB_STEP_SEND, stream, from);
}

static bool rows_fit(const char *what, const ab_remote_buffer *buffer, const abele_tensor *data,
                     const abele_tensor *rows)
{
    if (rows->count && !ab_type_is_integral(rows->type))
        return ab_fail(ABELE_ERROR_TYPE, "the rows of %s are numbered by integers, not by %s", what,
                       ab_tensor_phrase(rows).text);
    const size_t whole_rows = AB_MAX(data->count / buffer->count, 1);
    const size_t row_count = rows->count ? rows->count : AB_MIN(whole_rows, buffer->rows);
    size_t count;
    return ab_shape_count(what, ABELE_DIMS(row_count, buffer->count), &count) &&
           holds(ab_phrase_of("a copy of %zu rows of %s", row_count, what).text, data, buffer->type, count);
}

static abele_program *create_row_copy(ab_step_kind kind, const abele_remote_buffer *buffer,
                                      const abele_tensor *data, const abele_tensor *rows)
{
    abele_program *program =
        ab_given(buffer) ? refer_to(create(kind, ABELE_TENSORS(data, rows)), buffer->graph, buffer->number)
                         : NULL;
    if (!program)
        return NULL;
    const ab_phrase what = ab_phrase_of("remote buffer '%s'", buffer->description.name);
    return checked(program, rows_fit(what.text, &buffer->description, data, rows), what.text);
}

abele_program *abele_program_load_rows(const abele_remote_buffer *buffer, const abele_tensor *rows,
                                       const abele_tensor *to)
{
    return create_row_copy(AB_STEP_LOAD_ROWS, buffer, to, rows);
}

abele_program *abele_program_store_rows(const abele_tensor *from, const abele_remote_buffer *buffer,
                                        const abele_tensor *rows)
{
    return create_row_copy(AB_STEP_STORE_ROWS, buffer, from, rows);
}

abele_program *abele_program_call_host(const abele_host_function *function, size_t input_count,
                                       const abele_tensor *const *inputs, size_t output_count,
                                       const abele_tensor *const *outputs)
{
    if (!ab_given(function) || (input_count && !ab_given(inputs)) || (output_count && !ab_given(outputs)))
        return NULL;
    const ab_host_function *described = &function->description;
    const ab_phrase what = ab_phrase_of("host function '%s'", described->name);
    if (input_count != described->input_count || output_count != described->output_count)
        return ab_fail(ABELE_ERROR_PROGRAM,
                       "%s has %zu inputs and %zu outputs, but was called with %zu and %zu", what.text,
                       described->input_count, described->output_count, input_count, output_count);

    const size_t count = input_count + output_count;
    const abele_tensor **tensors = AB_NEW(const abele_tensor *, count);
    for (size_t t = 0; t < count; t++)
        tensors[t] = t < input_count ? inputs[t] : outputs[t - input_count];
    abele_program *program =
        refer_to(create(AB_STEP_CALL_HOST, count, tensors), function->graph, function->number);
    free(tensors);
    if (!program)
        return NULL;
    bool fits = true;
    for (size_t t = 0; fits && t < count; t++)
        fits = holds(ab_phrase_of("argument %zu of %s", t, what.text).text, program->tensors[t],
                     described->arguments[t].type, described->arguments[t].count);
    return checked(program, fits, what.text);
}

abele_program *abele_program_print(const char *title, const abele_tensor *tensor,
                                   const abele_print_format *format)
{
    if (format && format->float_style > ABELE_FLOAT_SHORTEST)
        return ab_fail(ABELE_ERROR_ARGUMENT, "print: %d is not a float style", (int)format->float_style);
    abele_program *program = create(AB_STEP_PRINT, 1, &tensor);
    if (program) {
        const abele_print_format chosen = format ? *format : abele_print_format_default();
        program->text = ab_strdup(title ? title : "");
        program->details = ab_duplicate(&chosen, sizeof chosen);
    }
    return program;
}

/* ---- Between replicas ---- */

static bool collective_fits(const abele_collective *collective, size_t replicas, const abele_tensor *from,
                            const abele_tensor *to)
{
    const size_t members = collective->members;
    if (collective->kind > ABELE_ASSERT_EQUAL || collective->reduction > ABELE_REDUCE_SQUARE_ADD)
        return ab_fail(ABELE_ERROR_ARGUMENT, "collective: there is no kind %d with reduction %d",
                       (int)collective->kind, (int)collective->reduction);
    if (members > replicas || collective->stride > replicas || replicas % (members * collective->stride) != 0)
        return ab_fail(ABELE_ERROR_REPLICATION,
                       "collective: %zu replicas do not divide into groups of %zu with stride %zu", replicas,
                       members, collective->stride);
    if (from->type == ABELE_QUARTER &&
        (collective->kind == ABELE_ALL_REDUCE || collective->kind == ABELE_REDUCE_SCATTER))
        return ab_fail(ABELE_ERROR_UNSUPPORTED,
                       "collective: cannot reduce %s, since quarter values are only stored and copied",
                       ab_tensor_phrase(from).text);
    if (collective->kind == ABELE_ALL_TO_ALL && from->count % members != 0)
        return ab_fail(ABELE_ERROR_SHAPE,
                       "all-to-all: the %zu elements of %s do not divide among %zu replicas", from->count,
                       ab_tensor_phrase(from).text, members);

    const size_t counts[] = {[ABELE_ALL_REDUCE] = from->count,
                             [ABELE_ALL_GATHER] = from->count * members,
                             [ABELE_REDUCE_SCATTER] = ab_divide_up(from->count, members),
                             [ABELE_ALL_TO_ALL] = from->count,
                             [ABELE_ASSERT_EQUAL] = 0};
    return holds("the collective's result", to, from->type, counts[collective->kind]);
}

abele_program *abele_program_collective(abele_collective collective, const abele_tensor *from,
                                        const abele_tensor *to)
{
    abele_program *program = create(AB_STEP_COLLECTIVE, ABELE_TENSORS(from, to));
    if (!program)
        return NULL;
    const size_t replicas = program->graph->contents->replica_count;
    collective.members = collective.members ? collective.members : replicas;
    collective.stride = AB_MAX(collective.stride, 1);
    program->details = ab_duplicate(&collective, sizeof collective);
    return checked(program, collective_fits(&collective, replicas, from, to), "a collective");
}
