#include "support/hand_built.h"

uint32_t hand_variable(abele_executable *executable, abele_type type, size_t count)
{
    return ab_variable_add(executable, (ab_variable){.name = "", .type = type, .count = count});
}

ab_view hand_range(abele_executable *executable, uint32_t variable, int64_t first, size_t count)
{
    return ab_view_of_range(&executable->arena, executable->variables.items[variable].type, variable, first,
                            count);
}

ab_view hand_whole(abele_executable *executable, uint32_t variable)
{
    return hand_range(executable, variable, 0, executable->variables.items[variable].count);
}

ab_view hand_rectangle(abele_executable *executable, uint32_t variable, int64_t first, int64_t pitch,
                       int64_t rows, int64_t columns)
{
    const ab_axis axes[] = {{rows, pitch, columns}, {columns, 1, 1}};
    const ab_block block = {variable, (uint32_t)((rows > 1) + (columns > 1)), first, 0, axes + (rows == 1)};
    const ab_block kept = ab_block_keep(&block, &executable->arena);
    return (ab_view){executable->variables.items[variable].type, (size_t)(rows * columns), 1,
                     AB_ARENA_COPY(&executable->arena, &kept, 1)};
}

size_t hand_kernel(abele_executable *executable, size_t count, const hand_access *accesses)
{
    static const unsigned flags[] = {[AB_USE_READ] = ABELE_OPERAND_READ,
                                     [AB_USE_UPDATE] = ABELE_OPERAND_UPDATE,
                                     [AB_USE_OVERWRITE] = ABELE_OPERAND_WRITE};
    ab_kernel_operand *operands = AB_ARENA_NEW(&executable->arena, ab_kernel_operand, count);
    for (size_t o = 0; o < count; o++)
        operands[o] = (ab_kernel_operand){.view = accesses[o].view, .use = flags[accesses[o].use]};
    const ab_kernel_step kernel = {.name = "", .operand_count = count, .operands = operands};
    return ab_step_add(executable, (ab_step){.kind = AB_STEP_KERNEL,
                                             .kernel = AB_ARENA_COPY(&executable->arena, &kernel, 1)});
}

size_t hand_step(abele_executable *executable, ab_step_kind kind, uint64_t number, const ab_view *view,
                 size_t child_count, const size_t *children)
{
    ab_arena *arena = &executable->arena;
    return ab_step_add(executable, (ab_step){.kind = kind,
                                             .number = number,
                                             .child_count = child_count,
                                             .children = AB_ARENA_COPY(arena, children, child_count),
                                             .view_count = view != NULL,
                                             .views = view ? AB_ARENA_COPY(arena, view, 1) : NULL});
}

/* ---- Random programs ---- */

static int64_t below(generator *random, int64_t limit)
{
    return (int64_t)random_below(random, (size_t)limit);
}

ab_view hand_random_view(abele_executable *executable, generator *random, uint32_t variable)
{
    const int64_t form = below(random, 4);
    if (form == 0)
        return hand_whole(executable, variable);
    if (form == 1)
        return hand_range(executable, variable, below(random, 2) * HAND_ELEMENTS / 2, HAND_ELEMENTS / 2);
    const int64_t rows = 1 + below(random, HAND_ROWS), columns = 1 + below(random, HAND_COLUMNS);
    const int64_t top = below(random, HAND_ROWS - rows + 1), left = below(random, HAND_COLUMNS - columns + 1);
    return hand_rectangle(executable, variable, top * HAND_COLUMNS + left, HAND_COLUMNS, rows, columns);
}

static ab_view any_view(abele_executable *executable, generator *random)
{
    return hand_random_view(executable, random, (uint32_t)below(random, HAND_VARIABLES));
}

/* It overwrites a variable in its elements' order, but for one of them at times. */
static size_t random_gather(abele_executable *executable, generator *random)
{
    const uint32_t to = (uint32_t)below(random, HAND_VARIABLES), from = (to + 1) % HAND_VARIABLES;
    const size_t count = HAND_ELEMENTS - random_below(random, 2);
    ab_move moves[HAND_ELEMENTS];
    for (size_t m = 0; m < count; m++)
        moves[m] = (ab_move){{from, 0, below(random, 2), (int64_t)m, NULL}, to};
    return ab_step_add_copy(executable, "", ABELE_INT32, count, moves);
}

static size_t random_leaf(abele_executable *executable, generator *random)
{
    const ab_view view = any_view(executable, random), other = any_view(executable, random);
    switch (below(random, 12)) {
    case 0:
    case 1:
        return hand_step(executable, AB_STEP_WRITE_UNDEF, 0, &view, 0, NULL);
    case 2:
        return hand_step(executable, below(random, 2) ? AB_STEP_RECEIVE : AB_STEP_SEND, 0, &view, 0, NULL);
    case 3:
        return random_gather(executable, random);
    case 4:
        return HAND_KERNEL(executable, {view, AB_USE_UPDATE});
    case 5:
    case 6:
    case 7:
        return HAND_KERNEL(executable, {view, AB_USE_OVERWRITE}, {other, AB_USE_READ});
    default:
        return HAND_KERNEL(executable, {view, AB_USE_OVERWRITE});
    }
}

static size_t random_tree(abele_executable *executable, generator *random, size_t depth)
{
    static const struct {
        ab_step_kind kind;
        size_t children;
    } forms[] = {{AB_STEP_SEQUENCE, 0},    {AB_STEP_SEQUENCE, 2}, {AB_STEP_SEQUENCE, 3},
                 {AB_STEP_SEQUENCE, 4},    {AB_STEP_REPEAT, 1},   {AB_STEP_WHILE, 2},
                 {AB_STEP_IF, 2},          {AB_STEP_SWITCH, 1},   {AB_STEP_SWITCH, 3},
                 {AB_STEP_COUNT_CYCLES, 1}};
    const size_t earlier = random_below(random, executable->steps.count + 1);
    if (below(random, 6) == 0 && earlier < executable->steps.count &&
        executable->steps.items[earlier].depth <= depth + 1)
        return earlier;
    if (depth == 0 || below(random, 5) == 0)
        return random_leaf(executable, random);

    const size_t form = random_below(random, AB_COUNT_OF(forms));
    const ab_step_kind kind = forms[form].kind;
    size_t children[4];
    for (size_t c = 0; c < forms[form].children; c++)
        children[c] = random_tree(executable, random, depth - 1);
    const ab_view element = hand_range(executable, 0, below(random, HAND_ELEMENTS), 1);
    return hand_step(executable, kind, random_below(random, 5),
                     kind == AB_STEP_SEQUENCE || kind == AB_STEP_REPEAT ? NULL : &element,
                     forms[form].children, children);
}

abele_executable *hand_random_executable(generator *random)
{
    abele_executable *executable = ab_executable_create();
    for (size_t v = 0; v < HAND_VARIABLES; v++)
        hand_variable(executable, ABELE_INT32, HAND_ELEMENTS);
    if (below(random, 2))
        AB_PUSH(&executable->host_reads, (ab_host_handle){.view = any_view(executable, random)});
    for (int64_t programs = 1 + below(random, 3); programs > 0; programs--) {
        size_t parts[8];
        for (size_t p = 0; p < AB_COUNT_OF(parts); p++)
            parts[p] = random_tree(executable, random, p / 2);
        AB_PUSH(&executable->programs,
                ab_step_add_sequence(executable, "", 1 + random_below(random, AB_COUNT_OF(parts)), parts));
    }
    return executable;
}

static bool add_bit(void *bits, const ab_block *element)
{
    *(uint64_t *)bits |= UINT64_C(1) << ((int64_t)element->variable * HAND_ELEMENTS + element->offset);
    return true;
}

uint64_t hand_bits(const ab_block *block)
{
    uint64_t bits = 0;
    ab_block_each_inner(block, block->rank, add_bit, &bits);
    return bits;
}

static bool add_use(void *footprint, const ab_block *block, ab_use use)
{
    ((hand_footprint *)footprint)->of[use] |= hand_bits(block);
    return true;
}

hand_footprint hand_footprint_of(const abele_executable *executable, size_t step)
{
    hand_footprint footprint = {0};
    ab_step_footprint(executable, &executable->steps.items[step], add_use, &footprint);
    return footprint;
}

uint64_t hand_host_reads(const abele_executable *executable)
{
    return executable->host_reads.count ? hand_bits(executable->host_reads.items->view.blocks) : 0;
}
