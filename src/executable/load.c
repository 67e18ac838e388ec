/* Reading the file of format.h into today's structures. Only what reading itself relies on is checked here;
 * validate.c does the rest. After the first fault everything reads as zero, so nothing checks until the end.
 */
#include "base/error.h"
#include "base/file.h"
#include "codelet/module.h"
#include "codelet/types/layout.h"
#include "executable/format.h"
#include "executable/tree.h"
#include "executable/validate.h"
#include "tensor/type.h"

static uint64_t read_number(ab_archive *archive, uint64_t limit)
{
    return ab_archive_number(archive, 0, limit);
}

static uint32_t read_word(ab_archive *archive)
{
    return (uint32_t)read_number(archive, UINT32_MAX);
}

static size_t read_size(ab_archive *archive)
{
    return read_number(archive, SIZE_MAX);
}

static bool read_flag(ab_archive *archive)
{
    return read_number(archive, 1);
}

static int64_t read_signed(ab_archive *archive)
{
    int64_t value = 0;
    ab_archive_signed(archive, &value);
    return value;
}

static const char *read_string(ab_archive *archive)
{
    const char *text = "";
    ab_archive_string(archive, &text);
    return text;
}

static abele_type read_type(ab_archive *archive)
{
    return (abele_type)read_number(archive, AB_LAST_TYPE);
}

static const void *read_elements(ab_archive *archive, abele_type type, size_t count)
{
    return ab_archive_bytes(archive, NULL, count * abele_type_size(type));
}

#define READ_CODE(archive, type, codes) ((type)(codes)[read_number(archive, AB_COUNT_OF(codes) - 1)])

/* Sets `count`, and yields that many results of `item`, in the arena. */
#define READ_ARRAY(archive, count, item)                                                                     \
    __extension__({                                                                                          \
        __typeof__(item) *items_ = ab_archive_array(archive, NULL, &(count), sizeof *items_);                \
        for (size_t item_ = 0; item_ < (count) && !(archive)->fault; item_++)                                \
            items_[item_] = (item);                                                                          \
        items_;                                                                                              \
    })

/* The same for an array whose length is known from elsewhere. */
#define READ_KNOWN_ARRAY(archive, length, item)                                                              \
    __extension__({                                                                                          \
        size_t count_ = 0;                                                                                   \
        __typeof__(item) *known_ = READ_ARRAY(archive, count_, item);                                        \
        ab_archive_require(archive, count_ == (length), "two counts disagree");                              \
        known_;                                                                                              \
    })

/* Makes room in one of the executable's lists, and runs the statement after it once for each item. */
#define FOR_EACH_ITEM(archive, list)                                                                         \
    for (size_t left_ = ab_archive_length(archive, 0, sizeof *(list).items);                                 \
         left_ > 0 && !(archive)->fault && AB_RESERVE(&(list), (list).count + left_); left_--)

#define READ_LIST(archive, list, read_item)                                                                  \
    FOR_EACH_ITEM (archive, list)                                                                            \
    AB_PUSH(&(list), read_item(archive))

/* A copy of one object, in the arena. */
static const void *keep(ab_archive *archive, const void *object, size_t bytes)
{
    ab_archive_claim(archive, bytes);
    return ab_arena_copy(archive->arena, object, 1, bytes);
}

/* ---- Views and variables ---- */

static ab_block read_block(ab_archive *archive)
{
    ab_block block = {.variable = read_word(archive)};
    block.offset = read_signed(archive);
    block.place = read_signed(archive);
    block.rank = (uint32_t)read_number(archive, AB_MAX_AXES);
    ab_axis axes[AB_MAX_AXES];
    for (uint32_t d = 0; d < block.rank; d++) {
        axes[d].extent = read_signed(archive);
        axes[d].stride = read_signed(archive);
        axes[d].place_stride = read_signed(archive);
    }
    block.axes = block.rank ? keep(archive, axes, block.rank * sizeof *axes) : NULL;
    return block;
}

static ab_view read_view(ab_archive *archive)
{
    ab_view view = {.type = read_type(archive)};
    view.count = read_number(archive, ABELE_MAX_ELEMENTS);
    view.blocks = READ_ARRAY(archive, view.block_count, read_block(archive));
    return view;
}

static ab_placement read_placement(ab_archive *archive)
{
    const ab_block block = read_block(archive);
    return (ab_placement){block, read_word(archive)};
}

static ab_variable read_variable(ab_archive *archive)
{
    ab_variable variable = {.name = read_string(archive)};
    variable.kind = READ_CODE(archive, ab_variable_kind, ab_variable_kind_codes);
    variable.type = read_type(archive);
    variable.count = read_number(archive, ABELE_MAX_ELEMENTS);
    variable.shape = READ_ARRAY(archive, variable.rank, read_size(archive));
    variable.placements = READ_ARRAY(archive, variable.placement_count, read_placement(archive));
    return variable;
}

static ab_initialiser read_initialiser(ab_archive *archive)
{
    ab_initialiser initialiser = {.view = read_view(archive)};
    initialiser.value_count = read_number(archive, ABELE_MAX_ELEMENTS);
    initialiser.values = read_elements(archive, initialiser.view.type, initialiser.value_count);
    return initialiser;
}

/* ---- Vertices ---- */

typedef AB_ARRAY(ab_module *) module_list;

static ab_vertex_type read_vertex_type(ab_archive *archive, module_list *modules)
{
    ab_vertex_type type = {0};
    if (!read_flag(archive)) {
        ab_layout_archive(archive, &type);
        return type;
    }
    const size_t number = read_number(archive, modules->count);
    ab_module *module = number < modules->count ? modules->items[number] : ab_module_archive(archive, NULL);
    if (!module)
        return type;
    if (number == modules->count)
        AB_PUSH(modules, module);

    const size_t index = read_size(archive);
    if (ab_archive_require(archive, index < ab_module_type_count(module),
                           "a vertex type is not in its module")) {
        type = *ab_module_type(module, index);
        ab_module_retain(module);
    }
    return type;
}

static void read_vertex_types(ab_archive *archive, abele_executable *executable)
{
    module_list modules = {0};
    FOR_EACH_ITEM (archive, executable->vertex_types)
        AB_PUSH(&executable->vertex_types, read_vertex_type(archive, &modules));
    for (size_t m = 0; m < modules.count; m++)
        ab_module_release(modules.items[m]);
    free(modules.items);
}

static ab_field read_field(ab_archive *archive)
{
    ab_field field = {.view = read_view(archive)};
    field.row_count = read_size(archive);
    if (read_flag(archive))
        field.row_ends = READ_KNOWN_ARRAY(archive, field.row_count, read_size(archive));
    if (read_flag(archive))
        field.state = read_elements(archive, field.view.type, field.view.count);
    field.binding = READ_CODE(archive, ab_binding, ab_binding_codes);
    return field;
}

static ab_vertex read_vertex(ab_archive *archive, const abele_executable *executable)
{
    ab_vertex vertex = {.type = read_word(archive)};
    vertex.tile = read_word(archive);
    const uint64_t estimate = read_number(archive, 2);
    vertex.has_estimate = estimate > 0;
    vertex.is_estimate_advisory = estimate > 1;
    vertex.estimate.cycles = read_number(archive, UINT64_MAX);
    vertex.estimate.flops = read_number(archive, UINT64_MAX);
    if (ab_archive_require(archive, vertex.type < executable->vertex_types.count, "a vertex has no type"))
        vertex.fields = READ_KNOWN_ARRAY(archive, executable->vertex_types.items[vertex.type].field_count,
                                         read_field(archive));
    return vertex;
}

static ab_compute_set read_set(ab_archive *archive, const abele_executable *executable)
{
    ab_compute_set set = {.name = read_string(archive)};
    set.vertices = READ_ARRAY(archive, set.vertex_count, read_vertex(archive, executable));
    return set;
}

/* ---- The host ---- */

static abele_option read_option(ab_archive *archive)
{
    const char *key = read_string(archive);
    return (abele_option){key, read_string(archive)};
}

static ab_host_handle read_handle(ab_archive *archive)
{
    ab_host_handle handle = {.name = read_string(archive)};
    handle.view = read_view(archive);
    handle.shape = READ_ARRAY(archive, handle.rank, read_size(archive));
    return handle;
}

static ab_stream read_stream(ab_archive *archive)
{
    ab_stream stream = {.name = read_string(archive)};
    stream.kind = (abele_stream_kind)read_number(archive, ABELE_STREAM_OUT);
    stream.type = read_type(archive);
    stream.count = read_number(archive, ABELE_MAX_ELEMENTS);
    return stream;
}

static ab_remote_buffer read_buffer(ab_archive *archive)
{
    ab_remote_buffer buffer = {.name = read_string(archive)};
    buffer.type = read_type(archive);
    buffer.count = read_number(archive, ABELE_MAX_ELEMENTS);
    buffer.rows = read_size(archive);
    return buffer;
}

static abele_host_argument read_argument(ab_archive *archive)
{
    const abele_type type = read_type(archive);
    return (abele_host_argument){.type = type, .count = read_number(archive, ABELE_MAX_ELEMENTS)};
}

static ab_host_function read_function(ab_archive *archive)
{
    ab_host_function function = {.name = read_string(archive)};
    function.input_count = read_word(archive);
    function.output_count = read_word(archive);
    function.arguments =
        READ_KNOWN_ARRAY(archive, function.input_count + function.output_count, read_argument(archive));
    return function;
}

/* ---- Steps ---- */

static ab_move read_move(ab_archive *archive)
{
    const ab_block source = read_block(archive);
    return (ab_move){source, read_word(archive)};
}

static ab_kernel_operand read_operand(ab_archive *archive)
{
    ab_kernel_operand operand = {.view = read_view(archive)};
    operand.shape = READ_ARRAY(archive, operand.rank, read_size(archive));
    operand.use = (unsigned)read_number(archive, ABELE_OPERAND_UPDATE | ABELE_OPERAND_ELEMENTWISE);
    operand.needs_copy = read_flag(archive);
    return operand;
}

static ab_tile_run read_tile_run(ab_archive *archive)
{
    const uint32_t begin = read_word(archive);
    return (ab_tile_run){begin, read_word(archive)};
}

static const ab_allowance *read_allowance(ab_archive *archive)
{
    ab_allowance allowance = {.memory = (uint32_t)read_number(archive, AB_WHOLE_TILE)};
    allowance.runs = READ_ARRAY(archive, allowance.run_count, read_tile_run(archive));
    return keep(archive, &allowance, sizeof allowance);
}

static const ab_kernel_step *read_kernel(ab_archive *archive, uint64_t flags)
{
    ab_kernel_step kernel = {.name = read_string(archive)};
    kernel.version = read_word(archive);
    kernel.operands = READ_ARRAY(archive, kernel.operand_count, read_operand(archive));
    kernel.parameter_bytes = read_size(archive);
    kernel.parameters = read_elements(archive, ABELE_UINT8, kernel.parameter_bytes);
    kernel.cycles = read_number(archive, UINT64_MAX);
    kernel.allowance = flags & AB_HAS_ALLOWANCE ? read_allowance(archive) : NULL;
    kernel.saturates = flags & AB_KERNEL_SATURATES;
    return keep(archive, &kernel, sizeof kernel);
}

static const abele_print_format *read_print_format(ab_archive *archive)
{
    abele_print_format print = {.summarise_above = read_word(archive)};
    print.edge_items = read_word(archive);
    print.line_width = read_word(archive);
    print.digits = read_word(archive);
    print.float_style = (abele_float_style)read_number(archive, ABELE_FLOAT_SHORTEST);
    print.separator = (char)read_number(archive, UINT8_MAX);
    print.open_bracket = (char)read_number(archive, UINT8_MAX);
    print.close_bracket = (char)read_number(archive, UINT8_MAX);
    return keep(archive, &print, sizeof print);
}

static const abele_collective *read_collective(ab_archive *archive)
{
    abele_collective collective = {.kind = (abele_collective_kind)read_number(archive, ABELE_ASSERT_EQUAL)};
    collective.reduction = (abele_reduction)read_number(archive, ABELE_REDUCE_SQUARE_ADD);
    collective.members = read_number(archive, ABELE_MAX_IPUS);
    collective.stride = read_number(archive, ABELE_MAX_IPUS);
    return keep(archive, &collective, sizeof collective);
}

static ab_shape read_shape(ab_archive *archive)
{
    ab_shape shape = {0};
    shape.extents = READ_ARRAY(archive, shape.rank, read_size(archive));
    return shape;
}

static void read_step(ab_archive *archive, abele_executable *executable)
{
    ab_step step = {.kind = READ_CODE(archive, ab_step_kind, ab_step_kind_codes)};
    step.index = read_word(archive);
    step.number = read_number(archive, UINT64_MAX);
    step.name = read_string(archive);
    step.text = read_flag(archive) ? read_string(archive) : "";
    step.children = READ_ARRAY(archive, step.child_count, read_size(archive));
    step.views = READ_ARRAY(archive, step.view_count, read_view(archive));
    if (read_flag(archive))
        step.shapes = READ_KNOWN_ARRAY(archive, step.view_count, read_shape(archive));

    if (step.kind == AB_STEP_COPY)
        step.moves = READ_ARRAY(archive, step.move_count, read_move(archive));
    else if (step.kind == AB_STEP_SWITCH)
        step.cases = READ_KNOWN_ARRAY(archive, step.child_count - 1, read_signed(archive));
    else if (step.kind == AB_STEP_KERNEL)
        step.kernel = read_kernel(archive, step.number);
    else if (step.kind == AB_STEP_PRINT)
        step.format = read_print_format(archive);
    else if (step.kind == AB_STEP_COLLECTIVE)
        step.collective = read_collective(archive);

    for (size_t c = 0; c < step.child_count; c++)
        ab_archive_require(archive, step.children[c] < executable->steps.count,
                           "a step has a child that does not come before it");
    if (!archive->fault)
        ab_step_add(executable, step);
}

/* ---- The whole ---- */

static void read_executable(ab_archive *archive, abele_executable *executable)
{
    ab_target_archive(archive, &executable->target);
    executable->replica_count = read_number(archive, ABELE_MAX_IPUS);
    READ_LIST(archive, executable->options, read_option);
    FOR_EACH_ITEM (archive, executable->variables)
        ab_variable_add(executable, read_variable(archive));
    READ_LIST(archive, executable->initialisers, read_initialiser);
    read_vertex_types(archive, executable);
    FOR_EACH_ITEM (archive, executable->sets)
        AB_PUSH(&executable->sets, read_set(archive, executable));
    READ_LIST(archive, executable->host_reads, read_handle);
    READ_LIST(archive, executable->host_writes, read_handle);
    READ_LIST(archive, executable->streams, read_stream);
    READ_LIST(archive, executable->remote_buffers, read_buffer);
    READ_LIST(archive, executable->host_functions, read_function);
    FOR_EACH_ITEM (archive, executable->steps)
        read_step(archive, executable);
    READ_LIST(archive, executable->programs, read_size);
}

/* `owned` is freed as soon as the bytes are unpacked, so that large constants are not held three times. */
static abele_executable *decode(const void *bytes, size_t size, size_t *used, void *owned)
{
    abele_executable *executable = ab_executable_create();
    ab_archive archive;
    size_t length = 0;
    const bool is_open = ab_archive_open(&archive, &ab_executable_format, &executable->arena, bytes, size,
                                         used ? &length : NULL);
    free(owned);
    if (is_open) {
        read_executable(&archive, executable);
        if (ab_archive_close(&archive) && ab_executable_validate(executable)) {
            if (used)
                *used = length;
            return executable;
        }
    }
    abele_executable_release(executable);
    return NULL;
}

abele_executable *abele_executable_decode(const void *bytes, size_t size, size_t *used)
{
    return size == 0 || ab_given(bytes) ? decode(bytes, size, used, NULL) : NULL;
}

abele_executable *abele_executable_load(const char *path)
{
    const bool had_error = ab_error_pending();
    size_t size;
    char *bytes = ab_given(path) ? ab_archive_read_file(&ab_executable_format, path, &size) : NULL;
    if (!bytes)
        return NULL;
    abele_executable *executable = decode(bytes, size, NULL, bytes);
    if (!executable && !had_error)
        ab_error_prefix("cannot load '%s'", path);
    return executable;
}
