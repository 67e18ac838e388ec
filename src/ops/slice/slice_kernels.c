/* See slice_kernels.h.
 *
 * A slice shares out the elements of its windows. An update must apply overlapping windows in order, so its
 * boxes never share an element of the table: they take different groups, or different places within each
 * window, or all scan the offsets and each keeps the windows that start in its own band of the table.
 *
 * The offsets steer both, so a box touches only the entries of the table that its windows cover. */
#include "ops/slice/slice_kernels.h"

#include "ops/indices.h"
#include "ops/slice/combine.h"
#include "ops/slice/windows.h"

/* Work is measured in elements moved. Finding a window takes about as long as moving WINDOW_WORK of them. */
#define GRAIN_WORK ((size_t)1 << 15)
#define WINDOW_WORK 16
#define OPERATIONS_PER_WORK 4

/* Every band reads every offset, so bands pay only for windows that take longer to move than to find. */
#define MOST_BANDS 64
#define WINDOW_ELEMENTS_PER_BAND 16

/* On a tile. */
#define CYCLES_PER_WINDOW 20
#define BYTES_PER_CYCLE 8

/* The dimensions of the space. Where a slice has the windows of a group, an update has the bands. */
enum { GROUP, NUMBER, BAND = NUMBER, ELEMENT };

/* ---- Planning ---- */

static bool operands_fit(const abele_kernel_call *call)
{
    const ab_slice_parameters *parameters = call->parameters;
    const abele_array *table = &call->operands[AB_SLICE_TABLE], *offsets = &call->operands[AB_SLICE_OFFSETS],
                      *windows = &call->operands[AB_SLICE_WINDOWS];
    if (table->rank == 0 || offsets->rank != 3 || windows->rank != table->rank + 1 ||
        windows->type != table->type || !ab_is_index_type(offsets->type) ||
        offsets->shape[2] >= table->rank || offsets->shape[0] != table->shape[0] ||
        windows->shape[0] != table->shape[0] || windows->shape[1] != offsets->shape[1] ||
        parameters->bad_offset > ABELE_OFFSET_KEEPS || !ab_combiner_for(table->type, parameters->combination))
        return false;

    bool is_sliced[ABELE_MAX_RANK] = {false};
    for (size_t i = 0; i < offsets->shape[2]; i++) {
        const size_t dim = parameters->dims[i];
        if (dim == 0 || dim >= table->rank || is_sliced[dim])
            return false;
        is_sliced[dim] = true;
    }
    for (size_t dim = 1; dim < table->rank; dim++)
        if (is_sliced[dim] ? windows->shape[dim + 1] > table->shape[dim]
                           : windows->shape[dim + 1] != table->shape[dim])
            return false;
    return call->operand_count == AB_SLICE_SCALE || (call->operands[AB_SLICE_SCALE].count == 1 &&
                                                     call->operands[AB_SLICE_SCALE].type != ABELE_QUARTER &&
                                                     parameters->combination == ABELE_COMBINE_ADD);
}

static bool plan_windows(const abele_kernel_call *call, size_t most_operands, abele_kernel_plan *plan)
{
    if (call->operand_count < AB_SLICE_SCALE || call->operand_count > most_operands ||
        call->parameter_bytes != sizeof(ab_slice_parameters) || !operands_fit(call))
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "the table, offsets and windows of a slice or update do not fit");
    const abele_array *windows = &call->operands[AB_SLICE_WINDOWS];
    if (windows->count > 0)
        plan->cycles = windows->shape[0] * windows->shape[1] * CYCLES_PER_WINDOW +
                       ab_divide_up(windows->count * abele_type_size(windows->type), BYTES_PER_CYCLE);
    plan->strided = ABELE_ALL_OPERANDS;
    plan->steering = 1 << AB_SLICE_OFFSETS;
    plan->never_fails = ((const ab_slice_parameters *)call->parameters)->bad_offset != ABELE_OFFSET_FAILS;
    return true;
}

/* The rest of this file deals only with windows that have elements. */
static size_t window_elements(const abele_array *windows)
{
    return windows->count / (windows->shape[0] * windows->shape[1]);
}

static abele_space slice_space(const abele_array *windows)
{
    const size_t count = windows->shape[1], elements = window_elements(windows),
                 work = elements + WINDOW_WORK;
    return (abele_space){3,
                         {windows->shape[0], count, elements},
                         {ab_divide_up(GRAIN_WORK, count * work), ab_divide_up(GRAIN_WORK, work), GRAIN_WORK},
                         OPERATIONS_PER_WORK * (double)work / (double)elements};
}

static abele_space update_space(const abele_kernel_call *call)
{
    const ab_slice_parameters *parameters = call->parameters;
    const abele_array *windows = &call->operands[AB_SLICE_WINDOWS];
    const size_t count = windows->shape[1], elements = window_elements(windows),
                 dim_count = call->operands[AB_SLICE_OFFSETS].shape[2];

    /* Windows one entry thick either coincide or are apart. */
    bool is_thin = true;
    for (size_t i = 0; i < dim_count; i++)
        is_thin = is_thin && windows->shape[parameters->dims[i] + 1] == 1;
    abele_space space = slice_space(windows);
    space.grains[ELEMENT] = is_thin || count == 1 ? GRAIN_WORK : elements;

    size_t bands = 1;
    const size_t other_boxes =
        ab_divide_up(windows->shape[0], space.grains[GROUP]) * ab_divide_up(elements, space.grains[ELEMENT]);
    if (is_thin && dim_count > 0 && other_boxes < MOST_BANDS) {
        const size_t worthwhile =
            AB_MIN(count * (elements + WINDOW_WORK) / GRAIN_WORK, elements / WINDOW_ELEMENTS_PER_BAND);
        bands = AB_MAX(AB_MIN(AB_MIN(worthwhile, count), MOST_BANDS), 1);
    }
    space.extents[BAND] = bands;
    space.grains[BAND] = 1;
    space.operations *= (double)count / (double)bands;
    return space;
}

static bool plan_slice(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (!plan_windows(call, AB_SLICE_SCALE, plan))
        return false;
    if (call->operands[AB_SLICE_WINDOWS].count > 0)
        plan->spaces[0] = slice_space(&call->operands[AB_SLICE_WINDOWS]);
    return true;
}

static bool plan_update(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (!plan_windows(call, AB_SLICE_SCALE + 1, plan))
        return false;
    if (call->operands[AB_SLICE_WINDOWS].count > 0)
        plan->spaces[0] = update_space(call);
    return true;
}

static ab_slice_share share_of(const abele_kernel_call *call, bool is_update, const abele_box *box)
{
    ab_slice_share part = {
        box->begin[NUMBER], box->end[NUMBER], box->begin[ELEMENT], box->end[ELEMENT], 0, SIZE_MAX};
    if (!is_update)
        return part;
    part.first = 0;
    part.last = call->operands[AB_SLICE_WINDOWS].shape[1];
    const size_t bands = part.last > 1 ? update_space(call).extents[BAND] : 1;
    if (bands > 1) {
        const ab_slice_parameters *parameters = call->parameters;
        const size_t width = ab_divide_up(call->operands[AB_SLICE_TABLE].shape[parameters->dims[0]], bands);
        part.band_start = box->begin[BAND] * width;
        part.band_width = (box->end[BAND] - box->begin[BAND]) * width;
    }
    return part;
}

/* ---- What a box touches ---- */

typedef struct toucher {
    const abele_array *table;
    const size_t *sizes; /* of a window, by dimension of the table */
    ab_slice_window found;
    size_t begin[ABELE_MAX_RANK], end[ABELE_MAX_RANK];
    abele_region_visitor *visit;
    void *context;
} toucher;

/* Visits elements [begin, end) of the `count` that a window has from dimension `dim` on, in as few boxes of
 * the table as its rows and its wrapping allow. */
static void touch_window(toucher *self, size_t dim, size_t count, size_t begin, size_t end)
{
    const abele_array *table = self->table;
    if (dim == table->rank) {
        self->visit(self->context,
                    &(abele_region){AB_SLICE_TABLE, table->rank, table->shape, self->begin, self->end});
        return;
    }
    const size_t inner = count / self->sizes[dim], extent = table->shape[dim];
    while (begin < end) {
        const size_t place = (self->found.starts[dim] + begin / inner) % extent, within = begin % inner;
        const size_t length = AB_MIN(inner - within, end - begin);
        const size_t entries = length < inner ? 1 : AB_MIN((end - begin) / inner, extent - place);
        self->begin[dim] = place;
        self->end[dim] = place + entries;
        touch_window(self, dim + 1, inner, within, within + length);
        begin += entries * length;
    }
}

static void touch_windows(const abele_kernel_call *call, bool is_update, const abele_box *box,
                          abele_region_visitor *visit, void *context)
{
    const abele_array *offsets = &call->operands[AB_SLICE_OFFSETS],
                      *windows = &call->operands[AB_SLICE_WINDOWS];
    const ab_slice_share part = share_of(call, is_update, box);
    const size_t elements = window_elements(windows), top = box->begin[GROUP], bottom = box->end[GROUP];
    visit(context, &(abele_region){AB_SLICE_OFFSETS, 3, offsets->shape, (size_t[]){top, part.first, 0},
                                   (size_t[]){bottom, part.last, offsets->shape[2]}});
    visit(context,
          &(abele_region){AB_SLICE_WINDOWS, 3, (size_t[]){windows->shape[0], windows->shape[1], elements},
                          (size_t[]){top, part.first, part.begin}, (size_t[]){bottom, part.last, part.end}});
    if (call->operand_count > AB_SLICE_SCALE)
        visit(context, &(abele_region){AB_SLICE_SCALE, 1, &(size_t){1}, &(size_t){0}, &(size_t){1}});

    toucher self = {&call->operands[AB_SLICE_TABLE], windows->shape + 1, .visit = visit, .context = context};
    for (size_t group = top; group < bottom; group++) {
        self.begin[0] = group;
        self.end[0] = group + 1;
        for (size_t number = part.first; number < part.last; number++) {
            ab_slice_find_window(call, group, number, &part, &self.found);
            if (self.found.fate == AB_WINDOW_FOUND)
                touch_window(&self, 1, elements, part.begin, part.end);
        }
    }
}

/* ---- Running ---- */

static bool run_slice(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    return ab_slice_move(call, false, box->begin[GROUP], box->end[GROUP], share_of(call, false, box));
}

static void touch_slice(const abele_kernel_call *call, size_t stage, const abele_box *box,
                        abele_region_visitor *visit, void *context)
{
    (void)stage;
    touch_windows(call, false, box, visit, context);
}

const abele_kernel ab_slice_kernel = {.struct_size = sizeof(abele_kernel),
                                      .name = "abele.slice",
                                      .plan = plan_slice,
                                      .run_box = run_slice,
                                      .touch = touch_slice};

static bool run_update(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    return ab_slice_move(call, true, box->begin[GROUP], box->end[GROUP], share_of(call, true, box));
}

static void touch_update(const abele_kernel_call *call, size_t stage, const abele_box *box,
                         abele_region_visitor *visit, void *context)
{
    (void)stage;
    touch_windows(call, true, box, visit, context);
}

const abele_kernel ab_update_kernel = {.struct_size = sizeof(abele_kernel),
                                       .name = "abele.update",
                                       .plan = plan_update,
                                       .run_box = run_update,
                                       .touch = touch_update};

__attribute__((constructor)) static void register_slicing(void)
{
    abele_kernel_register(&ab_slice_kernel);
    abele_kernel_register(&ab_update_kernel);
}
