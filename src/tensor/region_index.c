/* The index of regions: for each variable, a tree of bounding boxes.
 *
 * The range of offsets is a poor bound for a strided region, since every column of a matrix spans nearly all
 * of it. So a box also bounds the offsets modulo the two commonest strides, which recovers rows and columns
 * whatever shape the variable was declared with. Boxes only prune; what they let through is tested exactly.
 */
#include "tensor/region.h"

enum { BOX_DIMS = 3, LEAF_ENTRIES = 4 };

typedef struct box {
    int64_t low[BOX_DIMS], high[BOX_DIMS];
} box;

typedef struct entry {
    ab_region region;
    box bounds;
} entry;

/* A node covers a range of entries. Its first child follows it and has the first half. */
typedef struct node {
    box bounds;
    size_t greatest_owner;
    size_t second_child;
} node;

typedef struct tree {
    uint32_t variable;
    size_t begin, end, root;
    int64_t moduli[BOX_DIMS]; /* 0 for none */
} tree;

struct ab_region_index {
    entry *entries;
    AB_ARRAY(node) nodes;
    AB_ARRAY(tree) trees; /* by variable */
};

static box box_of(const ab_block *block, const int64_t moduli[BOX_DIMS])
{
    box bounds = {0};
    ab_block_bounds(block, &bounds.low[0], &bounds.high[0]);
    for (int dim = 1; dim < BOX_DIMS && moduli[dim]; dim++) {
        const int64_t modulus = moduli[dim];
        bounds.low[dim] = bounds.high[dim] = bounds.low[0] % modulus;
        for (uint32_t d = 0; d < block->rank; d++)
            bounds.high[dim] += (block->axes[d].extent - 1) * (labs(block->axes[d].stride) % modulus);
        if (bounds.high[dim] >= modulus) {
            bounds.low[dim] = 0;
            bounds.high[dim] = modulus - 1;
        }
    }
    return bounds;
}

static bool boxes_meet(const box *a, const box *b)
{
    bool meet = true;
    for (int dim = 0; dim < BOX_DIMS; dim++)
        meet &= (a->low[dim] <= b->high[dim]) & (b->low[dim] <= a->high[dim]);
    return meet;
}

/* Finds the commonest strides above 1 with the counters of Misra and Gries. */
static void choose_moduli(const entry *entries, size_t count, int64_t moduli[BOX_DIMS])
{
    enum { COUNTERS = 8 };
    int64_t strides[COUNTERS] = {0};
    size_t votes[COUNTERS] = {0};
    for (size_t e = 0; e < count; e++)
        for (uint32_t d = 0; d < entries[e].region.block.rank; d++) {
            const int64_t stride = entries[e].region.block.axes[d].stride;
            if (stride == 1)
                continue;
            size_t at = COUNTERS;
            for (size_t c = 0; c < COUNTERS; c++)
                if (strides[c] == stride || (votes[c] == 0 && at == COUNTERS))
                    at = c;
            if (at < COUNTERS) {
                strides[at] = stride;
                votes[at]++;
            } else {
                for (size_t c = 0; c < COUNTERS; c++)
                    votes[c]--;
            }
        }

    for (int dim = 1; dim < BOX_DIMS; dim++) {
        size_t best = 0;
        for (size_t c = 1; c < COUNTERS; c++)
            if (votes[c] > votes[best])
                best = c;
        moduli[dim] = votes[best] ? strides[best] : 0;
        votes[best] = 0;
    }
}

/* Moves the entries with the `half` lowest corners in `dim` to the front (Hoare's selection). */
static void select_lowest(entry *entries, size_t count, size_t half, int dim)
{
    ptrdiff_t left = 0, right = (ptrdiff_t)count - 1;
    uint64_t random = count;
    while (left < right) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        const int64_t pivot = entries[left + (ptrdiff_t)(random >> 16) % (right - left + 1)].bounds.low[dim];
        ptrdiff_t i = left, j = right;
        while (i <= j) {
            while (entries[i].bounds.low[dim] < pivot)
                i++;
            while (entries[j].bounds.low[dim] > pivot)
                j--;
            if (i <= j) {
                const entry held = entries[i];
                entries[i++] = entries[j];
                entries[j--] = held;
            }
        }
        if (j < (ptrdiff_t)half)
            left = i;
        if ((ptrdiff_t)half < i)
            right = j;
    }
}

static void build_node(ab_region_index *index, entry *entries, size_t count)
{
    node whole = {.bounds = entries->bounds};
    double total_width[BOX_DIMS] = {0};
    for (size_t e = 0; e < count; e++) {
        const box *bounds = &entries[e].bounds;
        for (int dim = 0; dim < BOX_DIMS; dim++) {
            whole.bounds.low[dim] = AB_MIN(whole.bounds.low[dim], bounds->low[dim]);
            whole.bounds.high[dim] = AB_MAX(whole.bounds.high[dim], bounds->high[dim]);
            total_width[dim] += (double)(bounds->high[dim] - bounds->low[dim] + 1);
        }
        whole.greatest_owner = AB_MAX(whole.greatest_owner, entries[e].region.owner);
    }
    const size_t at = index->nodes.count;
    AB_PUSH(&index->nodes, whole);
    if (count <= LEAF_ENTRIES)
        return;

    /* Halve along the dimension that the most entries fit side by side in. */
    int widest = 0;
    double widest_ratio = 0;
    for (int dim = 0; dim < BOX_DIMS; dim++) {
        const double ratio = (double)(whole.bounds.high[dim] - whole.bounds.low[dim] + 1) / total_width[dim];
        if (ratio > widest_ratio) {
            widest = dim;
            widest_ratio = ratio;
        }
    }
    select_lowest(entries, count, count / 2, widest);
    build_node(index, entries, count / 2);
    index->nodes.items[at].second_child = index->nodes.count;
    build_node(index, entries + count / 2, count - count / 2);
}

static int compare_variables(const void *a, const void *b)
{
    return AB_COMPARE(((const entry *)a)->region.block.variable, ((const entry *)b)->region.block.variable);
}

ab_region_index *ab_region_index_create(const ab_region *regions, size_t count)
{
    ab_region_index *index = AB_NEW(ab_region_index, 1);
    entry *entries = index->entries = AB_NEW(entry, count);
    bool is_sorted = true;
    for (size_t e = 0; e < count; e++) {
        entries[e].region = regions[e];
        is_sorted &= e == 0 || regions[e - 1].block.variable <= regions[e].block.variable;
    }
    if (!is_sorted)
        AB_SORT(entries, count, compare_variables);

    for (size_t begin = 0; begin < count;) {
        tree next = {entries[begin].region.block.variable, begin, begin, index->nodes.count, {0}};
        while (next.end < count && entries[next.end].region.block.variable == next.variable)
            next.end++;
        choose_moduli(entries + begin, next.end - begin, next.moduli);
        for (size_t e = begin; e < next.end; e++)
            entries[e].bounds = box_of(&entries[e].region.block, next.moduli);
        build_node(index, entries + begin, next.end - begin);
        AB_PUSH(&index->trees, next);
        begin = next.end;
    }
    return index;
}

void ab_region_index_destroy(ab_region_index *index)
{
    if (!index)
        return;
    free(index->entries);
    free(index->nodes.items);
    free(index->trees.items);
    free(index);
}

typedef struct search {
    const node *nodes;
    const ab_block *block;
    box bounds;
    size_t least_owner;
    ab_region_visitor *visit;
    void *context;
} search;

static bool search_node(const search *query, size_t at, const entry *entries, size_t count)
{
    const node *here = &query->nodes[at];
    if (here->greatest_owner < query->least_owner || !boxes_meet(&here->bounds, &query->bounds))
        return true;
    if (count > LEAF_ENTRIES)
        return search_node(query, at + 1, entries, count / 2) &&
               search_node(query, here->second_child, entries + count / 2, count - count / 2);

    for (const entry *e = entries; e < entries + count; e++)
        if (e->region.owner >= query->least_owner && boxes_meet(&e->bounds, &query->bounds) &&
            ab_block_overlaps(query->block, &e->region.block, NULL) &&
            !query->visit(query->context, &e->region))
            return false;
    return true;
}

static int compare_tree(const void *variable, const void *candidate)
{
    return AB_COMPARE(*(const uint32_t *)variable, ((const tree *)candidate)->variable);
}

bool ab_region_index_search(const ab_region_index *index, const ab_block *block, size_t least_owner,
                            ab_region_visitor *visit, void *context)
{
    const tree *found = index->trees.count ? bsearch(&block->variable, index->trees.items, index->trees.count,
                                                     sizeof(tree), compare_tree)
                                           : NULL;
    if (!found)
        return true;
    const search query = {index->nodes.items, block, box_of(block, found->moduli),
                          least_owner,        visit, context};
    return search_node(&query, found->root, index->entries + found->begin, found->end - found->begin);
}
