/* Writing an executable in the newest version of format.h. */
#include "base/error.h"
#include "base/file.h"
#include "codelet/module.h"
#include "codelet/types/layout.h"
#include "executable/executable.h"
#include "executable/format.h"

#include <assert.h>

static void write_number(ab_archive *archive, uint64_t value)
{
    ab_archive_number(archive, value, UINT64_MAX);
}

#define WRITE_NUMBERS(archive, ...) write_numbers(archive, ABELE_LIST(uint64_t, __VA_ARGS__))
static void write_numbers(ab_archive *archive, size_t count, const uint64_t *values)
{
    for (size_t i = 0; i < count; i++)
        write_number(archive, values[i]);
}

static void write_signed(ab_archive *archive, int64_t value)
{
    ab_archive_signed(archive, &value);
}

static void write_string(ab_archive *archive, const char *text)
{
    ab_archive_string(archive, &text);
}

#define WRITE_CODE(archive, codes, value) write_code(archive, AB_COUNT_OF(codes), codes, (int)(value))
static void write_code(ab_archive *archive, size_t count, const int *codes, int value)
{
    size_t code = 0;
    while (code < count && codes[code] != value)
        code++;
    assert(code < count);
    write_number(archive, code);
}

/* These two return what they write. */
static size_t write_count(ab_archive *archive, size_t count)
{
    return ab_archive_length(archive, count, 0);
}

static bool write_presence(ab_archive *archive, const void *pointer)
{
    write_number(archive, pointer != NULL);
    return pointer != NULL;
}

static void write_sizes(ab_archive *archive, size_t count, const size_t *sizes)
{
    for (size_t i = 0, n = write_count(archive, count); i < n; i++)
        write_number(archive, sizes[i]);
}

#define WRITE_LIST(archive, count, items, write_item)                                                        \
    for (size_t item_ = 0, count_ = write_count(archive, count); item_ < count_; item_++)                    \
    write_item(archive, &(items)[item_])

/* ---- Views and variables ---- */

static void write_axis(ab_archive *archive, const ab_axis *axis)
{
    write_signed(archive, axis->extent);
    write_signed(archive, axis->stride);
    write_signed(archive, axis->place_stride);
}

static void write_block(ab_archive *archive, const ab_block *block)
{
    write_number(archive, block->variable);
    write_signed(archive, block->offset);
    write_signed(archive, block->place);
    WRITE_LIST(archive, block->rank, block->axes, write_axis);
}

static void write_view(ab_archive *archive, const ab_view *view)
{
    WRITE_NUMBERS(archive, view->type, view->count);
    WRITE_LIST(archive, view->block_count, view->blocks, write_block);
}

static void write_placement(ab_archive *archive, const ab_placement *placement)
{
    write_block(archive, &placement->block);
    write_number(archive, placement->tile);
}

static void write_variable(ab_archive *archive, const ab_variable *variable)
{
    write_string(archive, variable->name);
    WRITE_CODE(archive, ab_variable_kind_codes, variable->kind);
    WRITE_NUMBERS(archive, variable->type, variable->count);
    write_sizes(archive, variable->rank, variable->shape);
    WRITE_LIST(archive, variable->placement_count, variable->placements, write_placement);
}

static void write_initialiser(ab_archive *archive, const ab_initialiser *initialiser)
{
    write_view(archive, &initialiser->view);
    write_number(archive, initialiser->value_count);
    ab_archive_bytes(archive, initialiser->values,
                     initialiser->value_count * abele_type_size(initialiser->view.type));
}

/* ---- Vertices ---- */

static void write_vertex_types(ab_archive *archive, const abele_executable *executable)
{
    AB_ARRAY(const ab_module *) modules = {0};
    for (size_t t = 0, count = write_count(archive, executable->vertex_types.count); t < count; t++) {
        ab_vertex_type type = executable->vertex_types.items[t];
        if (!write_presence(archive, type.module)) {
            ab_layout_archive(archive, &type);
            continue;
        }
        size_t number = 0;
        while (number < modules.count && modules.items[number] != type.module)
            number++;
        write_number(archive, number);
        if (number == modules.count) {
            ab_module_archive(archive, type.module);
            AB_PUSH(&modules, type.module);
        }
        write_number(archive, type.index);
    }
    free(modules.items);
}

static void write_field(ab_archive *archive, const ab_field *field)
{
    write_view(archive, &field->view);
    write_number(archive, field->row_count);
    if (write_presence(archive, field->row_ends))
        write_sizes(archive, field->row_count, field->row_ends);
    if (write_presence(archive, field->state))
        ab_archive_bytes(archive, field->state, field->view.count * abele_type_size(field->view.type));
    WRITE_CODE(archive, ab_binding_codes, field->binding);
}

static void write_sets(ab_archive *archive, const abele_executable *executable)
{
    for (size_t s = 0, sets = write_count(archive, executable->sets.count); s < sets; s++) {
        const ab_compute_set *set = &executable->sets.items[s];
        write_string(archive, set->name);
        for (size_t v = 0, vertices = write_count(archive, set->vertex_count); v < vertices; v++) {
            const ab_vertex *vertex = &set->vertices[v];
            WRITE_NUMBERS(archive, vertex->type, vertex->tile,
                          (uint64_t)vertex->has_estimate + vertex->is_estimate_advisory,
                          vertex->estimate.cycles, vertex->estimate.flops);
            WRITE_LIST(archive, executable->vertex_types.items[vertex->type].field_count, vertex->fields,
                       write_field);
        }
    }
}

/* ---- The host ---- */

static void write_option(ab_archive *archive, const abele_option *option)
{
    write_string(archive, option->key);
    write_string(archive, option->value);
}

static void write_handle(ab_archive *archive, const ab_host_handle *handle)
{
    write_string(archive, handle->name);
    write_view(archive, &handle->view);
    write_sizes(archive, handle->rank, handle->shape);
}

static void write_stream(ab_archive *archive, const ab_stream *stream)
{
    write_string(archive, stream->name);
    WRITE_NUMBERS(archive, stream->kind, stream->type, stream->count);
}

static void write_buffer(ab_archive *archive, const ab_remote_buffer *buffer)
{
    write_string(archive, buffer->name);
    WRITE_NUMBERS(archive, buffer->type, buffer->count, buffer->rows);
}

static void write_argument(ab_archive *archive, const abele_host_argument *argument)
{
    WRITE_NUMBERS(archive, argument->type, argument->count);
}

static void write_function(ab_archive *archive, const ab_host_function *function)
{
    write_string(archive, function->name);
    WRITE_NUMBERS(archive, function->input_count, function->output_count);
    WRITE_LIST(archive, function->input_count + function->output_count, function->arguments, write_argument);
}

/* ---- Steps ---- */

static void write_move(ab_archive *archive, const ab_move *move)
{
    write_block(archive, &move->source);
    write_number(archive, move->destination);
}

static void write_case(ab_archive *archive, const int64_t *value)
{
    write_signed(archive, *value);
}

static void write_operand(ab_archive *archive, const ab_kernel_operand *operand)
{
    write_view(archive, &operand->view);
    write_sizes(archive, operand->rank, operand->shape);
    WRITE_NUMBERS(archive, operand->use, operand->needs_copy);
}

static void write_tile_run(ab_archive *archive, const ab_tile_run *run)
{
    WRITE_NUMBERS(archive, run->begin, run->end);
}

static void write_kernel(ab_archive *archive, const ab_kernel_step *kernel)
{
    write_string(archive, kernel->name);
    write_number(archive, kernel->version);
    WRITE_LIST(archive, kernel->operand_count, kernel->operands, write_operand);
    write_number(archive, kernel->parameter_bytes);
    ab_archive_bytes(archive, kernel->parameters, kernel->parameter_bytes);
    write_number(archive, kernel->cycles);
    if (kernel->allowance) {
        write_number(archive, kernel->allowance->memory);
        WRITE_LIST(archive, kernel->allowance->run_count, kernel->allowance->runs, write_tile_run);
    }
}

static void write_shape(ab_archive *archive, const ab_shape *shape)
{
    write_sizes(archive, shape->rank, shape->extents);
}

static uint64_t flags_of(const ab_kernel_step *kernel)
{
    return (kernel->allowance ? AB_HAS_ALLOWANCE : 0U) | (kernel->saturates ? AB_KERNEL_SATURATES : 0U);
}

static void write_step(ab_archive *archive, const ab_step *step)
{
    WRITE_CODE(archive, ab_step_kind_codes, step->kind);
    WRITE_NUMBERS(archive, step->index, step->kind == AB_STEP_KERNEL ? flags_of(step->kernel) : step->number);
    write_string(archive, step->name);
    if (write_presence(archive, step->text))
        write_string(archive, step->text);
    write_sizes(archive, step->child_count, step->children);
    WRITE_LIST(archive, step->view_count, step->views, write_view);
    if (write_presence(archive, step->shapes))
        WRITE_LIST(archive, step->view_count, step->shapes, write_shape);

    if (step->kind == AB_STEP_COPY) {
        WRITE_LIST(archive, step->move_count, step->moves, write_move);
    } else if (step->kind == AB_STEP_SWITCH) {
        WRITE_LIST(archive, step->child_count - 1, step->cases, write_case);
    } else if (step->kind == AB_STEP_KERNEL) {
        write_kernel(archive, step->kernel);
    } else if (step->kind == AB_STEP_PRINT) {
        const abele_print_format *print = step->format;
        WRITE_NUMBERS(archive, print->summarise_above, print->edge_items, print->line_width, print->digits,
                      print->float_style, (uint8_t)print->separator, (uint8_t)print->open_bracket,
                      (uint8_t)print->close_bracket);
    } else if (step->kind == AB_STEP_COLLECTIVE) {
        const abele_collective *collective = step->collective;
        WRITE_NUMBERS(archive, collective->kind, collective->reduction, collective->members,
                      collective->stride);
    }
}

/* ---- The whole ---- */

static void write_executable(ab_archive *archive, const abele_executable *from)
{
    abele_target target = from->target;
    ab_target_archive(archive, &target);
    write_number(archive, from->replica_count);
    WRITE_LIST(archive, from->options.count, from->options.items, write_option);
    WRITE_LIST(archive, from->variables.count, from->variables.items, write_variable);
    WRITE_LIST(archive, from->initialisers.count, from->initialisers.items, write_initialiser);
    write_vertex_types(archive, from);
    write_sets(archive, from);
    WRITE_LIST(archive, from->host_reads.count, from->host_reads.items, write_handle);
    WRITE_LIST(archive, from->host_writes.count, from->host_writes.items, write_handle);
    WRITE_LIST(archive, from->streams.count, from->streams.items, write_stream);
    WRITE_LIST(archive, from->remote_buffers.count, from->remote_buffers.items, write_buffer);
    WRITE_LIST(archive, from->host_functions.count, from->host_functions.items, write_function);
    WRITE_LIST(archive, from->steps.count, from->steps.items, write_step);
    write_sizes(archive, from->programs.count, from->programs.items);
}

void *abele_executable_encode(const abele_executable *executable, size_t *size)
{
    if (!ab_given(executable) || !ab_given(size))
        return NULL;
    ab_archive archive = ab_archive_begin(&ab_executable_format);
    write_executable(&archive, executable);
    return ab_archive_finish(&archive, size);
}

bool abele_executable_save(const abele_executable *executable, const char *path)
{
    size_t size;
    void *bytes = ab_given(path) ? abele_executable_encode(executable, &size) : NULL;
    const bool ok = bytes && ab_file_write(path, bytes, size);
    free(bytes);
    return ok;
}
