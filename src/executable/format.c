/* The executable's file format. Each function both writes and reads its part (see base/archive.h), so the two
 * cannot drift apart. Only what reading itself relies on is checked here; validate.c does the rest.
 *
 * Reading fills arrays that the executable declares const, hence the casts. Writing changes nothing. */
#include "executable/format.h"

#include "base/error.h"
#include "base/file.h"
#include "codelet/layout.h"
#include "codelet/module.h"
#include "executable/tree.h"
#include "executable/validate.h"
#include "tensor/type.h"

const ab_archive_format ab_executable_format = {"ABELEEXE", 1, "executable"};

/* A pointer and its count, with `archive_item(archive, &item)` for each item. */
#define ARCHIVE_EACH(archive, items, count, archive_item)                                                    \
    do {                                                                                                     \
        AB_ARCHIVE_ARRAY(archive, items, count);                                                             \
        for (size_t item_ = 0; item_ < (count) && !(archive)->fault; item_++)                                \
            archive_item(archive, (void *)&(items)[item_]);                                                  \
    } while (0)

/* The same for one of the executable's own AB_ARRAYs. The rest of the arguments come before the item. */
#define ARCHIVE_LIST(archive, list, archive_item, ...)                                                       \
    do {                                                                                                     \
        const size_t count_ = ab_archive_length(archive, (list).count, sizeof *(list).items);                \
        if ((archive)->reading)                                                                              \
            AB_RESERVE(&(list), count_);                                                                     \
        for (size_t item_ = 0; item_ < count_ && !(archive)->fault; item_++) {                               \
            if ((archive)->reading)                                                                          \
                AB_PUSH(&(list), (__typeof__(*(list).items)){0});                                            \
            archive_item(archive, ##__VA_ARGS__, &(list).items[item_]);                                      \
        }                                                                                                    \
    } while (0)

/* An array whose length is known from elsewhere. Yields the length, which is 0 after a fault. */
#define ARCHIVE_KNOWN_ARRAY(archive, items, length)                                                          \
    __extension__({                                                                                          \
        size_t count_ = (length);                                                                            \
        AB_ARCHIVE_ARRAY(archive, items, count_);                                                            \
        ab_archive_require(archive, count_ == (length), "two counts disagree") ? count_ : 0;                 \
    })

/* Whether a pointer that may be NULL is not. */
static bool is_present(ab_archive *archive, const void *pointer)
{
    return ab_archive_number(archive, pointer != NULL, 1);
}

/* The one object behind a pointer: itself when writing, and a new one when reading. */
#define ARCHIVE_OBJECT(archive, pointer)                                                                     \
    (ab_archive_claim(archive, sizeof *(pointer)),                                                           \
     AB_ARCHIVE_SET(archive, pointer,                                                                        \
                    (archive)->reading ? ab_arena_alloc((archive)->arena, 1, sizeof *(pointer)) : NULL),     \
     (void *)(pointer))

static void archive_size(ab_archive *archive, size_t *size)
{
    AB_ARCHIVE(archive, *size, SIZE_MAX);
}

static void archive_elements(ab_archive *archive, const void **data, abele_type type, size_t count)
{
    AB_ARCHIVE_SET(archive, *data, ab_archive_bytes(archive, *data, count * abele_type_size(type)));
}

/* ---- Views and variables ---- */

static void archive_axis(ab_archive *archive, ab_axis *axis)
{
    ab_archive_signed(archive, &axis->extent);
    ab_archive_signed(archive, &axis->stride);
    ab_archive_signed(archive, &axis->place_stride);
}

static void archive_block(ab_archive *archive, ab_block *block)
{
    AB_ARCHIVE(archive, block->variable, UINT32_MAX);
    ab_archive_signed(archive, &block->offset);
    ab_archive_signed(archive, &block->place);
    AB_ARCHIVE(archive, block->rank, AB_MAX_AXES);
    if (archive->reading && block->rank > 0) {
        ab_archive_claim(archive, block->rank * sizeof(ab_axis));
        block->axes = AB_ARENA_NEW(archive->arena, ab_axis, block->rank);
    }
    for (uint32_t d = 0; d < block->rank; d++)
        archive_axis(archive, (ab_axis *)&block->axes[d]);
}

static void archive_view(ab_archive *archive, ab_view *view)
{
    AB_ARCHIVE(archive, view->type, AB_LAST_TYPE);
    AB_ARCHIVE(archive, view->count, ABELE_MAX_ELEMENTS);
    ARCHIVE_EACH(archive, view->blocks, view->block_count, archive_block);
}

static void archive_placement(ab_archive *archive, ab_placement *placement)
{
    archive_block(archive, &placement->block);
    AB_ARCHIVE(archive, placement->tile, UINT32_MAX);
}

static void archive_variable(ab_archive *archive, ab_variable *variable)
{
    ab_archive_string(archive, &variable->name);
    AB_ARCHIVE(archive, variable->kind, AB_VARIABLE_TEMPORARY);
    AB_ARCHIVE(archive, variable->type, AB_LAST_TYPE);
    AB_ARCHIVE(archive, variable->count, ABELE_MAX_ELEMENTS);
    ARCHIVE_EACH(archive, variable->shape, variable->rank, archive_size);
    ARCHIVE_EACH(archive, variable->placements, variable->placement_count, archive_placement);
}

static void archive_variables(ab_archive *archive, abele_executable *executable)
{
    const size_t count = ab_archive_length(archive, executable->variables.count, sizeof(ab_variable));
    for (size_t v = 0; v < count && !archive->fault; v++) {
        ab_variable variable = archive->reading ? (ab_variable){0} : executable->variables.items[v];
        archive_variable(archive, &variable);
        if (archive->reading)
            ab_variable_add(executable, variable);
    }
}

static void archive_initialiser(ab_archive *archive, ab_initialiser *initialiser)
{
    archive_view(archive, &initialiser->view);
    AB_ARCHIVE(archive, initialiser->value_count, ABELE_MAX_ELEMENTS);
    archive_elements(archive, &initialiser->values, initialiser->view.type, initialiser->value_count);
}

/* ---- Vertex types ---- */

/* Each module is stored once, before the first type that it holds. */
typedef AB_ARRAY(ab_module *) module_list;

static void archive_vertex_type(ab_archive *archive, module_list *modules, ab_vertex_type *type)
{
    if (!is_present(archive, type->module)) {
        ab_layout_archive(archive, type);
        return;
    }

    size_t number = 0;
    while (!archive->reading && number < modules->count && modules->items[number] != type->module)
        number++;
    number = ab_archive_number(archive, number, modules->count);
    const bool is_stored = number < modules->count;
    ab_module *module = is_stored ? modules->items[number] : ab_module_archive(archive, type->module);
    if (!module)
        return;
    if (!is_stored)
        AB_PUSH(modules, module);

    const size_t index = ab_archive_number(archive, type->index, SIZE_MAX);
    if (archive->reading && ab_archive_require(archive, index < ab_module_type_count(module),
                                               "a vertex type is not in its module")) {
        *type = *ab_module_type(module, index);
        ab_module_retain(module);
    }
}

static void archive_vertex_types(ab_archive *archive, abele_executable *executable)
{
    module_list modules = {0};
    ARCHIVE_LIST(archive, executable->vertex_types, archive_vertex_type, &modules);
    for (size_t i = 0; archive->reading && i < modules.count; i++)
        ab_module_release(modules.items[i]);
    free(modules.items);
}

/* ---- Compute sets ---- */

static void archive_field(ab_archive *archive, ab_field *field)
{
    archive_view(archive, &field->view);
    archive_size(archive, &field->row_count);
    if (is_present(archive, field->row_ends)) {
        const size_t rows = ARCHIVE_KNOWN_ARRAY(archive, field->row_ends, field->row_count);
        for (size_t row = 0; row < rows; row++)
            archive_size(archive, (size_t *)&field->row_ends[row]);
    }
    if (is_present(archive, field->state))
        archive_elements(archive, &field->state, field->view.type, field->view.count);
    AB_ARCHIVE(archive, field->binding, AB_BIND_PRIVATE);
}

static void archive_vertex(ab_archive *archive, const abele_executable *executable, ab_vertex *vertex)
{
    AB_ARCHIVE(archive, vertex->type, UINT32_MAX);
    AB_ARCHIVE(archive, vertex->tile, UINT32_MAX);
    AB_ARCHIVE(archive, vertex->has_estimate, 1);
    AB_ARCHIVE(archive, vertex->estimate.cycles, UINT64_MAX);
    AB_ARCHIVE(archive, vertex->estimate.flops, UINT64_MAX);
    if (!ab_archive_require(archive, vertex->type < executable->vertex_types.count, "a vertex has no type"))
        return;
    const size_t fields = ARCHIVE_KNOWN_ARRAY(archive, vertex->fields,
                                              executable->vertex_types.items[vertex->type].field_count);
    for (size_t i = 0; i < fields; i++)
        archive_field(archive, (ab_field *)&vertex->fields[i]);
}

static void archive_set(ab_archive *archive, const abele_executable *executable, ab_compute_set *set)
{
    ab_archive_string(archive, &set->name);
    AB_ARCHIVE_ARRAY(archive, set->vertices, set->vertex_count);
    for (size_t i = 0; i < set->vertex_count && !archive->fault; i++)
        archive_vertex(archive, executable, (ab_vertex *)&set->vertices[i]);
}

/* ---- The host ---- */

static void archive_option(ab_archive *archive, abele_option *option)
{
    ab_archive_string(archive, &option->key);
    ab_archive_string(archive, &option->value);
}

static void archive_handle(ab_archive *archive, ab_host_handle *handle)
{
    ab_archive_string(archive, &handle->name);
    archive_view(archive, &handle->view);
    ARCHIVE_EACH(archive, handle->shape, handle->rank, archive_size);
}

static void archive_stream(ab_archive *archive, ab_stream *stream)
{
    ab_archive_string(archive, &stream->name);
    AB_ARCHIVE(archive, stream->kind, ABELE_STREAM_OUT);
    AB_ARCHIVE(archive, stream->type, AB_LAST_TYPE);
    AB_ARCHIVE(archive, stream->count, ABELE_MAX_ELEMENTS);
}

static void archive_remote_buffer(ab_archive *archive, ab_remote_buffer *buffer)
{
    ab_archive_string(archive, &buffer->name);
    AB_ARCHIVE(archive, buffer->type, AB_LAST_TYPE);
    AB_ARCHIVE(archive, buffer->count, ABELE_MAX_ELEMENTS);
    archive_size(archive, &buffer->rows);
}

static void archive_host_function(ab_archive *archive, ab_host_function *function)
{
    ab_archive_string(archive, &function->name);
    AB_ARCHIVE(archive, function->input_count, UINT32_MAX);
    AB_ARCHIVE(archive, function->output_count, UINT32_MAX);
    const size_t count =
        ARCHIVE_KNOWN_ARRAY(archive, function->arguments, function->input_count + function->output_count);
    for (size_t i = 0; i < count; i++) {
        abele_host_argument *argument = (abele_host_argument *)&function->arguments[i];
        AB_ARCHIVE(archive, argument->type, AB_LAST_TYPE);
        AB_ARCHIVE(archive, argument->count, ABELE_MAX_ELEMENTS);
    }
}

/* ---- Steps ---- */

static void archive_move(ab_archive *archive, ab_move *move)
{
    archive_block(archive, &move->source);
    AB_ARCHIVE(archive, move->destination, UINT32_MAX);
}

static void archive_operand(ab_archive *archive, ab_kernel_operand *operand)
{
    archive_view(archive, &operand->view);
    ARCHIVE_EACH(archive, operand->shape, operand->rank, archive_size);
    AB_ARCHIVE(archive, operand->use, ABELE_OPERAND_UPDATE | ABELE_OPERAND_ELEMENTWISE);
    AB_ARCHIVE(archive, operand->needs_copy, 1);
}

static void archive_kernel(ab_archive *archive, ab_kernel_step *kernel)
{
    ab_archive_string(archive, &kernel->name);
    AB_ARCHIVE(archive, kernel->version, UINT32_MAX);
    ARCHIVE_EACH(archive, kernel->operands, kernel->operand_count, archive_operand);
    archive_size(archive, &kernel->parameter_bytes);
    archive_elements(archive, &kernel->parameters, ABELE_UINT8, kernel->parameter_bytes);
    AB_ARCHIVE(archive, kernel->cycles, UINT64_MAX);
}

static void archive_character(ab_archive *archive, char *character)
{
    AB_ARCHIVE(archive, *(unsigned char *)character, UINT8_MAX);
}

static void archive_print_format(ab_archive *archive, abele_print_format *print)
{
    AB_ARCHIVE(archive, print->summarise_above, UINT32_MAX);
    AB_ARCHIVE(archive, print->edge_items, UINT32_MAX);
    AB_ARCHIVE(archive, print->line_width, UINT32_MAX);
    AB_ARCHIVE(archive, print->digits, UINT32_MAX);
    AB_ARCHIVE(archive, print->float_style, ABELE_FLOAT_SHORTEST);
    archive_character(archive, &print->separator);
    archive_character(archive, &print->open_bracket);
    archive_character(archive, &print->close_bracket);
}

static void archive_collective(ab_archive *archive, abele_collective *collective)
{
    AB_ARCHIVE(archive, collective->kind, ABELE_ASSERT_EQUAL);
    AB_ARCHIVE(archive, collective->reduction, ABELE_REDUCE_SQUARE_ADD);
    AB_ARCHIVE(archive, collective->members, ABELE_MAX_IPUS);
    AB_ARCHIVE(archive, collective->stride, ABELE_MAX_IPUS);
}

static void archive_cases(ab_archive *archive, ab_step *step)
{
    const size_t count = ARCHIVE_KNOWN_ARRAY(archive, step->cases, step->child_count - 1);
    for (size_t i = 0; i < count; i++)
        ab_archive_signed(archive, (int64_t *)&step->cases[i]);
}

static void archive_shapes(ab_archive *archive, ab_step *step)
{
    const size_t count = ARCHIVE_KNOWN_ARRAY(archive, step->shapes, step->view_count);
    for (size_t i = 0; i < count; i++) {
        ab_shape *shape = (ab_shape *)&step->shapes[i];
        ARCHIVE_EACH(archive, shape->extents, shape->rank, archive_size);
    }
}

static void archive_step(ab_archive *archive, ab_step *step)
{
    AB_ARCHIVE(archive, step->kind, AB_STEP_COLLECTIVE);
    AB_ARCHIVE(archive, step->index, UINT32_MAX);
    AB_ARCHIVE(archive, step->number, UINT64_MAX);
    ab_archive_string(archive, &step->name);
    if (is_present(archive, step->text))
        ab_archive_string(archive, &step->text);
    ARCHIVE_EACH(archive, step->children, step->child_count, archive_size);
    ARCHIVE_EACH(archive, step->views, step->view_count, archive_view);
    if (is_present(archive, step->shapes))
        archive_shapes(archive, step);

    if (step->kind == AB_STEP_COPY)
        ARCHIVE_EACH(archive, step->moves, step->move_count, archive_move);
    else if (step->kind == AB_STEP_SWITCH)
        archive_cases(archive, step);
    else if (step->kind == AB_STEP_KERNEL)
        archive_kernel(archive, ARCHIVE_OBJECT(archive, step->kernel));
    else if (step->kind == AB_STEP_PRINT)
        archive_print_format(archive, ARCHIVE_OBJECT(archive, step->format));
    else if (step->kind == AB_STEP_COLLECTIVE)
        archive_collective(archive, ARCHIVE_OBJECT(archive, step->collective));
}

static void archive_steps(ab_archive *archive, abele_executable *executable)
{
    const size_t count = ab_archive_length(archive, executable->steps.count, sizeof(ab_step));
    for (size_t s = 0; s < count && !archive->fault; s++) {
        ab_step step = archive->reading ? (ab_step){0} : executable->steps.items[s];
        archive_step(archive, &step);
        for (size_t c = 0; archive->reading && c < step.child_count; c++)
            ab_archive_require(archive, step.children[c] < s,
                               "a step has a child that does not come before it");
        if (archive->reading && !archive->fault)
            ab_step_add(executable, step);
    }
}

/* ---- The whole ---- */

static void archive_executable(ab_archive *archive, abele_executable *executable)
{
    ab_target_archive(archive, &executable->target);
    AB_ARCHIVE(archive, executable->replica_count, ABELE_MAX_IPUS);
    ARCHIVE_LIST(archive, executable->options, archive_option);
    archive_variables(archive, executable);
    ARCHIVE_LIST(archive, executable->initialisers, archive_initialiser);
    archive_vertex_types(archive, executable);
    ARCHIVE_LIST(archive, executable->sets, archive_set, executable);
    ARCHIVE_LIST(archive, executable->host_reads, archive_handle);
    ARCHIVE_LIST(archive, executable->host_writes, archive_handle);
    ARCHIVE_LIST(archive, executable->streams, archive_stream);
    ARCHIVE_LIST(archive, executable->remote_buffers, archive_remote_buffer);
    ARCHIVE_LIST(archive, executable->host_functions, archive_host_function);
    archive_steps(archive, executable);
    ARCHIVE_LIST(archive, executable->programs, archive_size);
}

void *abele_executable_encode(const abele_executable *executable, size_t *size)
{
    if (!ab_given(executable) || !ab_given(size))
        return NULL;
    ab_archive archive = ab_archive_begin(&ab_executable_format);
    archive_executable(&archive, (abele_executable *)executable);
    return ab_archive_finish(&archive, size);
}

abele_executable *abele_executable_decode(const void *bytes, size_t size, size_t *used)
{
    if (size > 0 && !ab_given(bytes))
        return NULL;
    abele_executable *executable = ab_executable_create();
    ab_archive archive;
    size_t length = 0;
    if (ab_archive_open(&archive, &ab_executable_format, &executable->arena, bytes, size,
                        used ? &length : NULL)) {
        archive_executable(&archive, executable);
        if (ab_archive_close(&archive) && ab_executable_validate(executable)) {
            if (used)
                *used = length;
            return executable;
        }
    }
    abele_executable_release(executable);
    return NULL;
}

bool abele_executable_save(const abele_executable *executable, const char *path)
{
    size_t size;
    void *bytes = ab_given(path) ? abele_executable_encode(executable, &size) : NULL;
    const bool ok = bytes && ab_file_write(path, bytes, size);
    free(bytes);
    return ok;
}

abele_executable *abele_executable_load(const char *path)
{
    const bool had_error = ab_error_pending();
    size_t size;
    char *bytes = ab_given(path) ? ab_archive_read_file(&ab_executable_format, path, &size) : NULL;
    abele_executable *executable = bytes ? abele_executable_decode(bytes, size, NULL) : NULL;
    if (bytes && !executable && !had_error)
        ab_error_prefix("cannot load '%s'", path);
    free(bytes);
    return executable;
}
