/* Sorting and top-k: one kernel, which ranks the rows along its operands' last dimension.
 *
 * A key of any type is turned into an unsigned integer that sorts in the wanted order. What is sorted is
 * items: 32 bits of that integer above the key's position. A stable sort by the low half of a 64-bit key and
 * then by its high half sorts by the whole. When k is small, most keys are only compared with the worst kept
 * so far. */
#include "ops/indices.h"

#include <string.h>

/* Rows are shared out until a chunk has about this many keys. */
#define CHUNK_KEYS ((size_t)1 << 13)

/* Up to here an insertion sort beats the radix sort, which has counters to clear. */
#define MOST_INSERTED 48

/* Candidates are collected until they outnumber the kept keys by this much, and only then sorted. */
#define SPARE_CANDIDATES 256

/* On a tile, for each key and each doubling of k. */
#define CYCLES_PER_COMPARISON 8

/* Three operands give positions, and four move values. All are strided. */
enum { KEYS, CHOSEN_KEYS, CHOSEN_OTHERS, VALUES };

typedef struct sort_parameters {
    uint8_t largest, descending;
} sort_parameters;

typedef uint64_t item;

/* ---- Keys ---- */

typedef struct key_row {
    const char *first;
    ptrdiff_t stride; /* in bytes */
    size_t bytes;
    uint64_t sign, infinity; /* as bits; zero if the type has none */
    uint64_t flip;           /* all of a key's bits to put the largest first, or none */
} key_row;

static uint64_t all_bits(size_t bytes)
{
    return bytes < 8 ? ((uint64_t)1 << 8 * bytes) - 1 : UINT64_MAX;
}

static key_row describe_keys(const abele_array *keys)
{
    static const uint64_t infinities[] = {
        [ABELE_HALF] = 0x7c00, [ABELE_FLOAT] = 0x7f800000, [ABELE_DOUBLE] = 0x7ff0000000000000};
    const abele_type type = keys->type;
    const size_t bytes = abele_type_size(type);
    const bool is_unsigned = type == ABELE_BOOL || type == ABELE_UINT8 || type == ABELE_UINT16 ||
                             type == ABELE_UINT32 || type == ABELE_UINT64;
    return (key_row){.stride = keys->strides[keys->rank - 1] * (ptrdiff_t)bytes,
                     .bytes = bytes,
                     .sign = is_unsigned ? 0 : all_bits(bytes) / 2 + 1,
                     .infinity = infinities[type]};
}

static inline uint64_t load_bits(const void *element, size_t bytes)
{
    return bytes == 4   ? *(const uint32_t *)element
           : bytes == 2 ? *(const uint16_t *)element
           : bytes == 8 ? *(const uint64_t *)element
                        : *(const uint8_t *)element;
}

static inline void store_bits(void *element, size_t bytes, uint64_t bits)
{
    if (bytes == 4)
        *(uint32_t *)element = (uint32_t)bits;
    else if (bytes == 2)
        *(uint16_t *)element = (uint16_t)bits;
    else if (bytes == 8)
        *(uint64_t *)element = bits;
    else
        *(uint8_t *)element = (uint8_t)bits;
}

/* The lower this is, the earlier the key comes. */
static inline uint64_t rank_of(const key_row *row, size_t position)
{
    const uint64_t bits = load_bits(row->first + (ptrdiff_t)position * row->stride, row->bytes);
    if (!row->infinity)
        return bits ^ row->sign ^ row->flip;
    const uint64_t magnitude = bits & ~row->sign, minus = -(uint64_t)(magnitude != bits);
    const uint64_t rank = row->sign + ((magnitude ^ minus) - minus);
    return (magnitude > row->infinity ? row->sign + row->infinity + 1 : rank) ^ row->flip;
}

/* ---- Sorting items ---- */

static void insertion_sort(item *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const item moving = items[i];
        size_t place = i;
        for (; place > 0 && items[place - 1] >> 32 > moving >> 32; place--)
            items[place] = items[place - 1];
        items[place] = moving;
    }
}

static void radix_sort(item *items, item *spare, size_t count)
{
    size_t starts[4][256] = {{0}};
    for (size_t i = 0; i < count; i++)
        for (int digit = 0; digit < 4; digit++)
            starts[digit][(uint8_t)(items[i] >> (32 + 8 * digit))]++;

    item *from = items, *to = spare;
    for (int digit = 0; digit < 4; digit++) {
        const int shift = 32 + 8 * digit;
        size_t *start = starts[digit];
        if (start[(uint8_t)(from[0] >> shift)] == count)
            continue;
        for (size_t value = 0, total = 0; value < 256; value++) {
            const size_t here = start[value];
            start[value] = total;
            total += here;
        }
        for (size_t i = 0; i < count; i++)
            to[start[(uint8_t)(from[i] >> shift)]++] = from[i];
        item *const sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
}

/* Sorts, stably, items of which only the positions are set. */
static void sort_items(const key_row *row, item *items, item *spare, size_t count)
{
    for (size_t shift = 0; shift < 8 * row->bytes; shift += 32) {
        for (size_t i = 0; i < count; i++)
            items[i] = rank_of(row, (uint32_t)items[i]) >> shift << 32 | (uint32_t)items[i];
        if (count <= MOST_INSERTED)
            insertion_sort(items, count);
        else
            radix_sort(items, spare, count);
    }
}

static size_t room_for(size_t length, size_t k)
{
    return AB_MIN(length, 2 * k + SPARE_CANDIDATES);
}

/* Leaves the positions of the first k keys of the row, in order, at the start of `items`. */
static void choose(const key_row *row, size_t length, size_t k, item *items, item *spare)
{
    const size_t room = room_for(length, k);
    size_t next = 0;
    for (; next < room; next++)
        items[next] = next;
    sort_items(row, items, spare, room);
    while (next < length) {
        const uint64_t worst = rank_of(row, (uint32_t)items[k - 1]);
        size_t count = k;
        for (; next < length && count < room; next++)
            if (rank_of(row, next) < worst)
                items[count++] = next;
        sort_items(row, items, spare, count);
    }
}

/* ---- The kernel ---- */

static size_t row_length(const abele_array *array)
{
    return array->shape[array->rank - 1];
}

static bool has_rows_of(const abele_array *array, const abele_array *keys, size_t length)
{
    return array->rank == keys->rank && row_length(array) == length &&
           memcmp(array->shape, keys->shape, (keys->rank - 1) * sizeof *keys->shape) == 0;
}

static bool operands_fit(size_t count, const abele_array *operands)
{
    const abele_array *keys = &operands[KEYS], *chosen = &operands[CHOSEN_KEYS];
    if (keys->rank == 0 || chosen->rank == 0 || keys->type == ABELE_QUARTER || chosen->type != keys->type)
        return false;
    const size_t length = row_length(keys), k = row_length(chosen);
    return k <= length && length <= (size_t)1 << 32 && has_rows_of(chosen, keys, k) &&
           (count <= CHOSEN_OTHERS ||
            (has_rows_of(&operands[CHOSEN_OTHERS], keys, k) &&
             operands[CHOSEN_OTHERS].type == (count > VALUES ? operands[VALUES].type : ABELE_UINT32))) &&
           (count <= VALUES || has_rows_of(&operands[VALUES], keys, length));
}

static bool plan_sort(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (call->operand_count <= CHOSEN_KEYS || call->operand_count > VALUES + 1 ||
        call->parameter_bytes != sizeof(sort_parameters) ||
        !operands_fit(call->operand_count, call->operands))
        return ab_fail(ABELE_ERROR_ARGUMENT, "the keys, values and results of a sort do not fit");
    const abele_array *keys = &call->operands[KEYS], *chosen = &call->operands[CHOSEN_KEYS];
    if (chosen->count == 0)
        return true;
    const size_t length = row_length(keys), k = row_length(chosen);
    plan->strided = ABELE_ALL_OPERANDS;
    plan->chunks[0] = ab_divide_up(keys->count / length, ab_divide_up(CHUNK_KEYS, length));
    plan->scratch_bytes = 2 * room_for(length, k) * sizeof(item);
    plan->cycles = keys->count * CYCLES_PER_COMPARISON * (uint64_t)(64 - __builtin_clzll(k));
    return true;
}

static char *row_start(const abele_array *array, size_t row)
{
    ptrdiff_t offset = 0;
    for (size_t dim = array->rank - 1; dim-- > 0; row /= array->shape[dim])
        offset += (ptrdiff_t)(row % array->shape[dim]) * array->strides[dim];
    return (char *)array->data + offset * (ptrdiff_t)abele_type_size(array->type);
}

/* Fills a row of `to` with the elements of `from` at the items' positions, or without one with the positions.
 */
static void write_row(const abele_array *to, const abele_array *from, size_t row, const item *items)
{
    const size_t bytes = abele_type_size(to->type), k = row_length(to);
    const ptrdiff_t to_stride = to->strides[to->rank - 1] * (ptrdiff_t)bytes,
                    from_stride = from ? from->strides[from->rank - 1] * (ptrdiff_t)bytes : 0;
    char *out = row_start(to, row);
    const char *in = from ? row_start(from, row) : NULL;
    for (size_t i = 0; i < k; i++) {
        const uint32_t position = (uint32_t)items[i];
        store_bits(out + (ptrdiff_t)i * to_stride, bytes,
                   from ? load_bits(in + position * from_stride, bytes) : position);
    }
}

static bool run_sort(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    (void)stage;
    const sort_parameters *parameters = call->parameters;
    const abele_array *operands = call->operands, *keys = &operands[KEYS];
    const size_t length = row_length(keys), k = row_length(&operands[CHOSEN_KEYS]),
                 rows_per_chunk = ab_divide_up(CHUNK_KEYS, length),
                 end = AB_MIN((chunk + 1) * rows_per_chunk, keys->count / length);
    const bool descending = parameters->descending, largest = k == length ? descending : parameters->largest;
    item *items = call->scratch, *spare = items + room_for(length, k);

    key_row row = describe_keys(keys);
    for (size_t number = chunk * rows_per_chunk; number < end; number++) {
        row.first = row_start(keys, number);
        row.flip = largest ? all_bits(row.bytes) : 0;
        choose(&row, length, k, items, spare);
        if (largest != descending) {
            row.flip ^= all_bits(row.bytes);
            sort_items(&row, items, spare, k);
        }
        write_row(&operands[CHOSEN_KEYS], keys, number, items);
        if (call->operand_count > CHOSEN_OTHERS)
            write_row(&operands[CHOSEN_OTHERS], call->operand_count > VALUES ? &operands[VALUES] : NULL,
                      number, items);
    }
    return true;
}

static const abele_kernel sort_kernel = {
    .struct_size = sizeof(abele_kernel), .name = "abele.sort", .plan = plan_sort, .run = run_sort};

__attribute__((constructor)) static void register_sort(void)
{
    abele_kernel_register(&sort_kernel);
}

/* ---- Operators ---- */

/* `values` may be the keys themselves. */
static bool check_ranking(const char *verb, const abele_tensor *keys, const abele_tensor *values,
                          abele_ranking ranking)
{
    if (!ab_given(keys) || !ab_given(values))
        return false;
    const ab_phrase what = ab_phrase_of("%s of %s", verb, ab_operand_phrase(keys).text);
    const size_t rank = abele_tensor_rank(keys), *shape = abele_tensor_shape(keys);
    if (abele_tensor_type(keys) == ABELE_QUARTER)
        return ab_fail(ABELE_ERROR_TYPE, "%s: quarters cannot be compared", what.text);
    if (ranking.dim >= rank)
        return ab_fail(ABELE_ERROR_INDEX, "%s: there is no dimension %zu", what.text, ranking.dim);
    if (shape[ranking.dim] > (size_t)1 << 32)
        return ab_fail(ABELE_ERROR_OVERFLOW, "%s: dimension %zu is longer than the limit of 2^32", what.text,
                       ranking.dim);
    if (ranking.k > shape[ranking.dim])
        return ab_fail(ABELE_ERROR_SHAPE, "%s: k is %zu, but dimension %zu has only %zu entries", what.text,
                       ranking.k, ranking.dim, shape[ranking.dim]);
    return ab_has_shape(values, rank, shape) ||
           ab_fail(ABELE_ERROR_SHAPE, "%s: the values, %s, have another shape", what.text,
                   ab_operand_phrase(values).text);
}

/* `tensors` are the kernel's operands. */
static abele_program *rank_rows(size_t count, const abele_tensor *const *tensors, abele_ranking ranking)
{
    const size_t last = abele_tensor_rank(tensors[KEYS]) - 1;
    abele_operand operands[VALUES + 1];
    for (size_t i = 0; i < count; i++)
        operands[i] = (abele_operand){abele_tensor_move_dims(tensors[i], 1, &ranking.dim, &last),
                                      i == KEYS || i == VALUES ? ABELE_OPERAND_READ : ABELE_OPERAND_WRITE};
    const sort_parameters parameters = {ranking.largest, ranking.descending};
    return abele_program_kernel(sort_kernel.name, count, operands, &parameters, sizeof parameters);
}

static const abele_tensor *add_chosen(abele_graph *graph, const char *name, abele_type type,
                                      const abele_tensor *keys, abele_ranking ranking)
{
    size_t shape[ABELE_MAX_RANK];
    memcpy(shape, abele_tensor_shape(keys), abele_tensor_rank(keys) * sizeof *shape);
    shape[ranking.dim] = ranking.k;
    return ab_add_spread(graph, name, type, abele_tensor_rank(keys), shape);
}

const abele_tensor *abele_op_top_k(abele_graph *graph, const char *name, const abele_tensor *keys,
                                   abele_ranking ranking, const abele_tensor **positions,
                                   abele_program **steps)
{
    if (!check_ranking("top-k", keys, keys, ranking))
        return NULL;
    const abele_tensor *tensors[] = {keys, add_chosen(graph, name, abele_tensor_type(keys), keys, ranking),
                                     NULL};
    if (positions)
        tensors[CHOSEN_OTHERS] = add_chosen(graph, name, ABELE_UINT32, keys, ranking);
    if (!ab_add_named(steps, name, rank_rows(positions ? 3 : 2, tensors, ranking)))
        return NULL;
    if (positions)
        *positions = tensors[CHOSEN_OTHERS];
    return tensors[CHOSEN_KEYS];
}

const abele_tensor *abele_op_top_k_with(abele_graph *graph, const char *name, const abele_tensor *keys,
                                        const abele_tensor *values, abele_ranking ranking,
                                        const abele_tensor **chosen, abele_program **steps)
{
    if (!ab_given(chosen) || !check_ranking("top-k", keys, values, ranking))
        return NULL;
    const abele_tensor *chosen_keys = add_chosen(graph, name, abele_tensor_type(keys), keys, ranking);
    const abele_tensor *chosen_values = add_chosen(graph, name, abele_tensor_type(values), keys, ranking);
    abele_program *step = rank_rows(ABELE_TENSORS(keys, chosen_keys, chosen_values, values), ranking);
    if (!ab_add_named(steps, name, abele_program_copy_metadata(step, values, chosen_values)))
        return NULL;
    *chosen = chosen_values;
    return chosen_keys;
}

abele_program *abele_op_sort(const abele_tensor *keys, size_t dim, bool descending)
{
    const abele_ranking ranking = {.dim = dim, .descending = descending};
    return check_ranking("sort", keys, keys, ranking) ? rank_rows(ABELE_TENSORS(keys, keys), ranking) : NULL;
}

abele_program *abele_op_sort_with(const abele_tensor *keys, const abele_tensor *values, size_t dim,
                                  bool descending)
{
    const abele_ranking ranking = {.dim = dim, .descending = descending};
    return check_ranking("sort", keys, values, ranking)
               ? rank_rows(ABELE_TENSORS(keys, keys, values, values), ranking)
               : NULL;
}
