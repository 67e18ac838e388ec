#include "profile/budget.h"

#include "base/table.h"

static size_t halved(size_t limit, unsigned times)
{
    return AB_MAX(limit >> times, 1);
}

ab_budget ab_budget_halved(unsigned times)
{
    return (ab_budget){.steps = halved(10000, times),
                       .nodes = halved(10000, times),
                       .node_entries = halved(100000, times),
                       .series_runs = halved(400000, times),
                       .timeline_rows = halved(20000, times),
                       .traffic_pairs = halved(100000, times),
                       .exchanges = halved(1000, times),
                       .exchange_pairs = halved(100000, times),
                       .variables = halved(10000, times),
                       .blocks = halved(100000, times),
                       .allocations = halved(150000, times),
                       .owners = halved(20000, times),
                       .spans = halved(20000, times)};
}

size_t ab_fair_allowance(size_t count, const ab_demand *demands, size_t budget)
{
    size_t fits = 1, too_much = budget + 1;
    while (fits + 1 < too_much) {
        const size_t allowance = fits + (too_much - fits) / 2;
        size_t total = 0;
        for (size_t i = 0; i < count; i++)
            total += AB_MIN(demands[i].wanted, allowance * demands[i].weight);
        *(total <= budget ? &fits : &too_much) = allowance;
    }
    return fits;
}

static int compare_ranks(const void *left, const void *right, void *context)
{
    const double *values = context;
    const size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return values[a] != values[b] ? AB_COMPARE(values[b], values[a]) : AB_COMPARE(a, b);
}

size_t *ab_rank(size_t count, const double *values)
{
    size_t *order = AB_NEW(size_t, count);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_ranks, (void *)values);
    return order;
}

size_t *ab_keep_largest(size_t count, const double *values, size_t limit)
{
    size_t *order = ab_rank(count, values), *numbers = AB_NEW(size_t, count);
    for (size_t i = limit; i < count; i++)
        numbers[order[i]] = AB_ABSENT;
    for (size_t i = 0, kept = 0; i < count; i++)
        numbers[i] = numbers[i] == AB_ABSENT ? AB_ABSENT : kept++;
    free(order);
    return numbers;
}
