/* Read before every codelet source. It holds what Graphcore's compiler has built in, and what generated entry
 * points need, as they are appended to text that is already preprocessed. */
#ifndef ABELE_CODELET_PRELUDE_H
#define ABELE_CODELET_PRELUDE_H

#ifdef ABELE_CHECKED
#include <abele_codelet/checked.h>
#endif

#include <abele/vertex.h>
#include <abele_codelet/builtins.h>

#ifdef ABELE_CHECKED
#include <abele_codelet/hooks.h>
#endif

/* The preprocessed text tells Abele which compiler made it. */
#ifdef __clang__
typedef char abele_compiled_by_clang[sizeof __VERSION__];
#else
typedef char abele_compiled_by_gcc[sizeof __VERSION__];
#endif

#ifdef __cplusplus
extern "C" {
#endif
/* Markers, which nothing defines: reaching one tells Abele something about a vertex type. */
__attribute__((noreturn)) void abele_marks_assembly(void);
__attribute__((noreturn)) void abele_marks_no_compute(void);
__attribute__((noreturn)) void abele_marks_input_write(void);
#ifdef __cplusplus
}
#endif

static inline size_t abele_spare_rows(const abele_rows_layout *rows)
{
    return rows->table ? 0 : rows->size;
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

/* Runs vertices through `entry` one call at a time, telling the builtins where they are. */
static inline size_t abele_run_in_context(size_t (*entry)(void *const *, size_t, uint32_t, uint32_t,
                                                          const abele_vertex_header *volatile *),
                                          void *const *vertices, size_t count, uint32_t first_worker,
                                          uint32_t end_worker, const abele_vertex_header *volatile *running)
{
    size_t failures = 0;
    for (size_t i = 0; i < count; i++) {
        abele_tile_context = ((const abele_vertex_header *)vertices[i])[-1];
        for (uint32_t worker = first_worker; worker < end_worker; worker++) {
            abele_worker_context = worker;
            __builtin_memset(&abele_accumulators, 0, sizeof abele_accumulators);
            failures += entry(vertices + i, 1, worker, worker + 1, running);
        }
    }
    return failures;
}

#ifdef __cplusplus

/* The user's fixed-width names are replaced by these, which are the types that they are on an IPU. A `long`
 * that remains is then known to mean 32 bits. */
typedef long long abele_int64_t;
typedef unsigned long long abele_uint64_t;
typedef unsigned abele_size_t;
namespace std {
using ::abele_int64_t;
using ::abele_size_t;
using ::abele_uint64_t;
} // namespace std

namespace abele_codelet {

/* The result of a builtin that only the hardware has. */
struct hardware_value {
    template <class T> operator T() const;
    hardware_value operator[](int) const;
};

/* Calls compute(), which may return a truth value or nothing. */
template <class V, class... Worker>
__attribute__((always_inline, flatten)) inline auto compute(int, V *vertex, Worker... worker)
    -> decltype(static_cast<bool>(vertex->compute(worker...)))
{
    return static_cast<bool>(vertex->compute(worker...));
}

template <class V, class... Worker>
__attribute__((always_inline, flatten)) inline auto compute(int, V *vertex, Worker... worker)
    -> only_if<std::is_void<decltype(vertex->compute(worker...))>::value, bool>
{
    vertex->compute(worker...);
    return true;
}

template <class V, class... Worker> inline bool compute(long, V *, Worker...)
{
    abele_marks_no_compute();
}

/* A reinterpret_cast that keeps the const of what is pointed to, for following Inputs through casts. */
template <class To, class From, class = only_if<std::is_pointer<To>::value && !std::is_const<From>::value>>
inline To cast_keeping_const(From *from)
{
    return reinterpret_cast<To>(from);
}

template <class To, class From, class Pointee = const typename std::remove_pointer<To>::type>
inline only_if<std::is_pointer<To>::value, Pointee *> cast_keeping_const(const From *from)
{
    return reinterpret_cast<Pointee *>(from);
}

} // namespace abele_codelet

#endif

#endif
