/* What the entry points that Abele generates are made of. */
#ifndef ABELE_CODELET_ENTRY_H
#define ABELE_CODELET_ENTRY_H

#include <abele/vertex.h>
#include <abele_codelet/context.h>

#ifdef __cplusplus
extern "C" {
#endif

static inline size_t abele_spare_rows(const abele_rows_layout *rows)
{
    return rows->table ? 0 : rows->size;
}

static inline abele_row_entry *abele_allocate_rows(size_t count)
{
    void *rows = __builtin_malloc(count * sizeof(abele_row_entry));
    if (!rows)
        __builtin_trap();
    return (abele_row_entry *)rows;
}

/* A field's table: its own, or one written to `spare`. */
static inline const abele_row_entry *abele_row_table(const abele_rows_layout *rows, abele_row_entry *spare)
{
    const abele_rows_layout field = *rows;
    for (size_t y = 0; y < abele_spare_rows(&field); y++) {
        spare[y].offset = (ptrdiff_t)y * field.stride;
        spare[y].size = field.row_size;
    }
    return field.table ? field.table : spare;
}

/* For naming a vertex that crashes. Nothing that the vertex does may be moved before the note. */
static inline void abele_note_running(const abele_vertex_header *volatile *running, const void *object)
{
    *running = (const abele_vertex_header *)object - 1;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* ---- Workers that wait for each other ---- */

/* As ab_services has it. The loader fills it in. */
__attribute__((weak)) struct abele_services_table {
    size_t (*take_turns)(const char *type, size_t (*worker)(void *, uint32_t), void *context, uint32_t first,
                         uint32_t end);
    void (*end_turn)(void);
} abele_services;

/* A turn lasts for a few polls, so that code which reads much through a volatile pointer still gets on. */
enum { ABELE_POLLS_IN_TURN = 64 };
__attribute__((weak, visibility("hidden"))) __thread unsigned abele_polls;

/* Abele calls this wherever such a worker may be waiting. */
__attribute__((weak)) void abele_poll(void)
{
    if (++abele_polls < ABELE_POLLS_IN_TURN || !abele_services.end_turn)
        return;
    const uint32_t worker = abele_worker_context;
    const abele_accumulator_unit accumulators = abele_accumulators;
    abele_services.end_turn();
    abele_worker_context = worker;
    abele_accumulators = accumulators;
    abele_polls = 0;
}

/* ---- Running ---- */

typedef size_t abele_entry(void *const *vertices, size_t count, uint32_t first_worker, uint32_t end_worker,
                           const abele_vertex_header *volatile *running);

typedef struct abele_call {
    abele_entry *entry;
    void *const *vertex;
    const abele_vertex_header *volatile *running;
} abele_call;

static inline size_t abele_run_worker(void *context, uint32_t worker)
{
    const abele_call *call = (const abele_call *)context;
    abele_worker_context = worker;
    abele_polls = 0;
    __builtin_memset(&abele_accumulators, 0, sizeof abele_accumulators);
    return call->entry(call->vertex, 1, worker, worker + 1, call->running);
}

/* As the AB_NEEDS_ constants have it. */
enum { ABELE_NEEDS_NOTHING, ABELE_NEEDS_CONTEXT, ABELE_NEEDS_TURNS };

/* Runs vertices through `entry`. If they need it, that is one worker at a time, with the builtins told where
 * they are. */
__attribute__((always_inline)) static inline size_t
abele_run(const char *type, uint32_t needs, abele_entry *entry, void *const *vertices, size_t count,
          uint32_t first_worker, uint32_t end_worker, const abele_vertex_header *volatile *running)
{
    if (needs == ABELE_NEEDS_NOTHING)
        return entry(vertices, count, first_worker, end_worker, running);
    size_t failures = 0;
    for (size_t i = 0; i < count; i++) {
        abele_call call = {entry, vertices + i, running};
        abele_tile_context = ((const abele_vertex_header *)vertices[i])[-1];
        if (needs == ABELE_NEEDS_TURNS)
            failures += abele_services.take_turns(type, abele_run_worker, &call, first_worker, end_worker);
        else
            for (uint32_t worker = first_worker; worker < end_worker; worker++)
                failures += abele_run_worker(&call, worker);
    }
    return failures;
}

#ifdef __cplusplus
}
#endif

#endif
