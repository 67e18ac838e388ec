/* What an executable's vertices cost their workers: by their code, by their estimates, or failing both by
 * their sizes. */
#ifndef AB_IPU_VERTEX_CYCLES_H
#define AB_IPU_VERTEX_CYCLES_H

#include "codelet/worker_code.h"
#include "executable/executable.h"

typedef enum ab_count_kind {
    AB_COUNT_NONE,    /* there is no code to count: the type is registered, or stands for assembly */
    AB_COUNT_GUESSED, /* data decides some branches */
    AB_COUNT_EXACT,   /* sizes and constants decide them all */
    AB_COUNT_METERED  /* it is the mean of runs in model mode */
} ab_count_kind;

/* In the cycles of one worker; for a MultiVertex, of its slowest. */
typedef struct ab_vertex_count {
    ab_count_kind kind;
    double cycles;
} ab_vertex_count;

/* Where the vertices of one type spend their counted cycles in one run of a set. */
typedef struct ab_type_lines {
    uint32_t type;
    double *cycles; /* for each line of the type's ab_worker_code */
} ab_type_lines;

typedef struct ab_set_count {
    ab_vertex_count *vertices;
    AB_ARRAY(ab_type_lines) types;
} ab_set_count;

typedef struct ab_vertex_counts ab_vertex_counts;

/* Nothing is counted until it is asked for, and nothing fails: code that cannot be priced has no count. */
ab_vertex_counts *ab_vertex_counts_create(const abele_executable *executable);

/* NULL is ignored. */
void ab_vertex_counts_destroy(ab_vertex_counts *counts);

/* Replay may change the result, to what it has metered. */
ab_set_count *ab_count_set(ab_vertex_counts *counts, const ab_compute_set *set);

/* The prices of the module of one of the executable's types, or NULL if that type has none. */
const ab_worker_code *ab_code_of_type(ab_vertex_counts *counts, size_t type);

/* The set's cycles for each line of a type's code, which start as zero. */
double *ab_lines_of_type(ab_vertex_counts *counts, ab_set_count *set, uint32_t type,
                         const ab_worker_code *code);

/* How many workers run one vertex. */
uint32_t ab_workers_of_type(const ab_vertex_counts *counts, const ab_vertex_type *type);

/* Adds the cycles of so many runs of each site to those of each line, and zeroes `runs`. */
void ab_move_runs_to_lines(const ab_worker_code *code, uint64_t *runs, double scale, double *line_cycles);

/* The cycles of a worker that runs code of so many ticks as a vertex. */
double ab_vertex_cycles_of_ticks(double ticks);

/* Whether the model uses the vertex's estimate. */
static inline bool ab_uses_estimate(const ab_vertex *vertex, ab_vertex_count count)
{
    return vertex->has_estimate && !(vertex->is_estimate_advisory && count.kind != AB_COUNT_NONE);
}

/* Whether the cycles that the model uses rest on a guess. */
static inline bool ab_is_guess(const ab_vertex *vertex, ab_vertex_count count)
{
    return !ab_uses_estimate(vertex, count) && count.kind <= AB_COUNT_GUESSED;
}

static inline uint64_t ab_vertex_cycles(const ab_vertex *vertex, ab_vertex_count count)
{
    return ab_uses_estimate(vertex, count) ? vertex->estimate.cycles
                                           : (uint64_t)AB_MIN(count.cycles + 0.5, 0x1p56);
}

#endif
