/* Setting every element to one value: as a kernel step, or as vertices in the caller's compute set.
 * The value is converted once, so both deal only in bits of the element's width. */
#include "ops/box.h"
#include "ops/quarter.h"
#include "ops/walk.h"

/* A tile stores this much in a cycle. */
#define BYTES_PER_CYCLE 8

typedef union element {
    uint64_t bits64;
    uint32_t bits32;
    uint16_t bits16;
    uint8_t bits8;
} element;

#define DEFINE_FILL(width)                                                                                   \
    static void fill_line##width(const void *value, void *first, ptrdiff_t stride, size_t count)             \
    {                                                                                                        \
        const uint##width##_t bits = ((const element *)value)->bits##width;                                  \
        uint##width##_t *out = first;                                                                        \
        if (stride == 1)                                                                                     \
            for (size_t i = 0; i < count; i++)                                                               \
                out[i] = bits;                                                                               \
        else                                                                                                 \
            for (size_t i = 0; i < count; i++)                                                               \
                out[(ptrdiff_t)i * stride] = bits;                                                           \
    }                                                                                                        \
    typedef struct {                                                                                         \
        ABELE_OUTPUT_VECTOR(uint##width##_t) out;                                                            \
        uint##width##_t bits;                                                                                \
    } abele_fill##width;                                                                                     \
    ABELE_VERTEX(abele_fill##width)                                                                          \
    {                                                                                                        \
        fill_line##width(&(element){.bits##width = self->bits}, self->out.data, 1, self->out.size);          \
        return true;                                                                                         \
    }
AB_EACH_WIDTH(DEFINE_FILL)

/* By the element's size in bytes. */
static const struct filler {
    ab_line_visitor *fill_line;
    const char *vertex;
    abele_type bits_type;
} fillers[] = {
#define FILLER(width) [(width) / 8] = {fill_line##width, "abele_fill" #width, ABELE_UINT##width},
    AB_EACH_WIDTH(FILLER)};

static bool plan_fill(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (call->operand_count != 1 || call->parameter_bytes != sizeof(element))
        return ab_fail(ABELE_ERROR_ARGUMENT, "fill takes one operand and %zu bytes, not %zu and %zu",
                       sizeof(element), call->operand_count, call->parameter_bytes);
    const size_t bytes = call->operands->count * abele_type_size(call->operands->type);
    plan->never_fails = true;
    plan->strided = ABELE_ALL_OPERANDS;
    plan->spaces[0] = ab_flat_space(call->operands, 1);
    plan->cycles = ab_divide_up(bytes, BYTES_PER_CYCLE);
    plan->is_pointwise = true;
    return true;
}

static bool run_fill(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const abele_array *out = call->operands;
    ab_array_each_line(out, box->begin[0], box->end[0], fillers[abele_type_size(out->type)].fill_line,
                       call->parameters);
    return true;
}

static const abele_kernel fill_kernel = {
    .struct_size = sizeof(abele_kernel), .name = "abele.fill", .plan = plan_fill, .run_box = run_fill};

__attribute__((constructor)) static void register_fill(void)
{
    abele_kernel_register(&fill_kernel);
#define REGISTER(vertex) ABELE_REGISTER(vertex, ABELE_FIELD(vertex, out), ABELE_STATE_FIELD(vertex, bits));
#define REGISTER_WIDTH(width) REGISTER(abele_fill##width)
    AB_EACH_WIDTH(REGISTER_WIDTH)
}

/* Checks the arguments, and converts `value` to the tensor's type. */
static bool prepare_fill(const abele_tensor *tensor, abele_values value, element *bits)
{
    if (!ab_given(tensor) || !ab_given(value.data))
        return false;
    if (value.count != 1)
        return ab_fail(ABELE_ERROR_SHAPE, "fill of %s takes one value, not %zu",
                       ab_operand_phrase(tensor).text, value.count);
    if (abele_tensor_has_constants(tensor))
        return ab_fail(ABELE_ERROR_WRITE_CONFLICT, "fill of %s would write a constant",
                       ab_operand_phrase(tensor).text);

    *bits = (element){0};
    const abele_type type = abele_tensor_type(tensor);
    if (type == ABELE_QUARTER)
        return ab_quarter_constant("fill", tensor, value, (uint8_t *)bits);
    return ab_convert_for(abele_tensor_graph(tensor), type, bits, value);
}

abele_program *abele_op_fill(const abele_tensor *tensor, abele_values value)
{
    if (ab_needs_metadata(tensor, value))
        return ab_fill_quarters(tensor, value);
    element bits;
    if (!prepare_fill(tensor, value, &bits) || !ab_drop_aliases(1, &tensor))
        return NULL;
    const abele_operand out = {tensor, ABELE_OPERAND_WRITE};
    return abele_program_kernel(fill_kernel.name, 1, &out, &bits, sizeof bits);
}

bool abele_op_fill_in_set(abele_graph *graph, abele_compute_set *set, const abele_tensor *tensor,
                          size_t count, const abele_span *spans, abele_values value)
{
    element bits;
    if (!ab_given(graph) || !ab_given(set) || (count > 0 && !ab_given(spans)) ||
        !prepare_fill(tensor, value, &bits))
        return false;
    const size_t element_bytes = abele_type_size(abele_tensor_type(tensor));
    const struct filler *filler = &fillers[element_bytes];
    const abele_tensor *flat = abele_tensor_reinterpret(abele_tensor_flatten(tensor), filler->bits_type);

    /* Everything is checked first, so that a mistake leaves no half-made vertex in the set. */
    for (size_t i = 0; i < count; i++)
        if (!abele_tensor_slice(flat, 0, spans[i].begin, spans[i].end) ||
            abele_graph_root_tile(graph, spans[i].group) < 0)
            return false;

    for (size_t i = 0; i < count; i++) {
        const abele_tensor *out = abele_tensor_slice(flat, 0, spans[i].begin, spans[i].end);
        const abele_estimate estimate = {
            .cycles = ab_divide_up(abele_tensor_count(out) * element_bytes, BYTES_PER_CYCLE)};
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, filler->vertex);
        if (!abele_graph_map_vertex(graph, vertex, spans[i].group) || !ab_drop_aliases(1, &out) ||
            !abele_vertex_connect(vertex, "out", out) ||
            !abele_vertex_set(vertex, "bits", (abele_values){filler->bits_type, 1, &bits}) ||
            !abele_vertex_set_estimate(vertex, estimate))
            return false;
    }
    return true;
}
