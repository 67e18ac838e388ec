/* Programs: what happens, and in which order.
 *
 * A program is a reference-counted value that keeps its graph alive. Every function that is given a program
 * takes over that reference, even if it fails, so programs nest with nothing to free. To use one twice,
 * pass abele_program_retain(program); it is then compiled once and shared, like a function. Forgetting that
 * fails with ABELE_ERROR_PROGRAM for as long as the first taker lives; abele_compile frees what it is given.
 * A change never shows through other references, because a shared program is copied first. */
#ifndef ABELE_PROGRAM_H
#define ABELE_PROGRAM_H

#include <abele/tensor.h>

ABELE_BEGIN_DECLARATIONS

/* How deeply loops and branches may nest. Sequences nest to any depth. */
#define ABELE_MAX_NESTING 1000

/* Retain returns its argument; both ignore NULL. */
ABELE_API abele_program *abele_program_retain(abele_program *program);
ABELE_API void abele_program_release(abele_program *program);

/* Returns `program` with a name for messages and profiles. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_named(abele_program *program, const char *name);

/* Whether the program is nothing but empty sequences. It is only read. */
ABELE_API bool abele_program_is_empty(const abele_program *program);

/* ---- Work ---- */

/* Runs the vertices of `set`, as it stands when the graph is compiled. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_execute(const abele_compute_set *set);

/* Copies elements in row-major order. Types and counts must agree; shapes need not. Everything is read
 * before anything is written. `to` may hold no constants and no element twice. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_copy(const abele_tensor *from, const abele_tensor *to);

/* Declares that the values in `tensor` are no longer needed. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_write_undef(const abele_tensor *tensor);

/* ---- Control ----
 * A predicate is one integer or bool, true if it is not zero. Replicas may take different ways. */

/* The `count` programs, one after another. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_sequence(size_t count, abele_program *const *steps);

/* A list of programs: abele_program_sequence(ABELE_PROGRAMS(exchange, compute)). */
#define ABELE_PROGRAMS(...) ABELE_LIST(abele_program *, __VA_ARGS__)

/* `program` followed by `step`, in amortised constant time: sequence = abele_program_append(sequence, s). */
ABELE_API ABELE_MUST_USE abele_program *abele_program_append(abele_program *program, abele_program *step);

/* The same in place. If it fails, `*steps` is as it was and still the caller's. */
ABELE_API bool abele_program_add(abele_program **steps, abele_program *step);

/* Runs `body` `count` times. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_repeat(uint64_t count, abele_program *body);

/* Runs `condition`, and then, for as long as `predicate` is `expected`, `body` and `condition` again. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_while(abele_program *condition,
                                                            const abele_tensor *predicate, bool expected,
                                                            abele_program *body);

/* Runs one of the two. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_if(const abele_tensor *predicate, abele_program *then,
                                                         abele_program *otherwise);

/* Runs the case whose value equals the integer `control`, or else `otherwise`. Add cases with
 * abele_program_add_case. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_switch(const abele_tensor *control,
                                                             abele_program *otherwise);

/* Gives a switch one more case, in place. No two cases may have one value. If it fails, `*choice` is as it
 * was and still the caller's. */
ABELE_API bool abele_program_add_case(abele_program **choice, int64_t value, abele_program *body);

/* Makes the tiles of each IPU, or of all IPUs, wait for each other. It changes no value. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_sync(bool across_ipus);

/* Ends the run with ABELE_ERROR_RUNTIME. The error holds `message`, followed by the values of those of the
 * `count` tensors that are given. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_abort(const char *message, size_t count,
                                                            const abele_tensor *const *tensors);

/* Writes the cycle counter of the tile that `stamp` is on to it: two ABELE_UINT32, low word first. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_cycle_stamp(const abele_tensor *stamp);

/* Runs `body` and writes the cycles that it took, at least 1, to `cycles`, laid out like a stamp.
 * In a fast run, cycles are elapsed time at the target's clock. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_count_cycles(abele_program *body,
                                                                   const abele_tensor *cycles);

/* ---- The host ---- */

/* One transfer from a stream into `to`, or from `from` into a stream. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_receive(const abele_stream *stream,
                                                              const abele_tensor *to);
ABELE_API ABELE_MUST_USE abele_program *abele_program_send(const abele_tensor *from,
                                                           const abele_stream *stream);

/* Copies rows of a remote buffer to or from a tensor. `rows` holds the integer number of each row; with an
 * empty `rows` they count up from 0. A row that the buffer lacks ends the run with an error. */
ABELE_API ABELE_MUST_USE abele_program *
abele_program_load_rows(const abele_remote_buffer *buffer, const abele_tensor *rows, const abele_tensor *to);
ABELE_API ABELE_MUST_USE abele_program *abele_program_store_rows(const abele_tensor *from,
                                                                 const abele_remote_buffer *buffer,
                                                                 const abele_tensor *rows);

/* Calls a host function and waits for it. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_call_host(const abele_host_function *function,
                                                                size_t input_count,
                                                                const abele_tensor *const *inputs,
                                                                size_t output_count,
                                                                const abele_tensor *const *outputs);

typedef enum abele_float_style {
    ABELE_FLOAT_AUTO, /* fixed, unless the values span too many powers of ten */
    ABELE_FLOAT_FIXED,
    ABELE_FLOAT_SCIENTIFIC,
    ABELE_FLOAT_SHORTEST /* no padding or trailing zeros */
} abele_float_style;

typedef struct abele_print_format {
    uint32_t summarise_above; /* with more elements, only the edges are shown; 0: never */
    uint32_t edge_items;      /* entries shown at each end of a summarised dimension */
    uint32_t line_width;      /* 0: never wrap */
    uint32_t digits;          /* 0: do not align */
    abele_float_style float_style;
    char separator, open_bracket, close_bracket;
} abele_print_format;

/* 1000 elements, 3 edge items, 75 columns, 8 digits, spaces and square brackets. */
ABELE_API abele_print_format abele_print_format_default(void);

/* Prints "title: values" to stderr. A NULL `format` is the default one. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_print(const char *title, const abele_tensor *tensor,
                                                            const abele_print_format *format);

/* ---- Between replicas ---- */

typedef enum abele_collective_kind {
    ABELE_ALL_REDUCE,     /* n elements in, n out */
    ABELE_ALL_GATHER,     /* n in, members x n out */
    ABELE_REDUCE_SCATTER, /* n in, ceil(n / members) out; the last shares are padded with zeros */
    ABELE_ALL_TO_ALL,     /* members x n in and out: part j of member i becomes part i of member j */
    ABELE_ASSERT_EQUAL    /* n in, none out: the run ends with an error if the members differ */
} abele_collective_kind;

typedef enum abele_reduction {
    ABELE_REDUCE_ADD,
    ABELE_REDUCE_MEAN,
    ABELE_REDUCE_MULTIPLY,
    ABELE_REDUCE_MIN,
    ABELE_REDUCE_MAX,
    ABELE_REDUCE_AND,
    ABELE_REDUCE_OR,
    ABELE_REDUCE_SQUARE_ADD,
    ABELE_REDUCE_LOG_ADD /* log(sum(exp x)); for abele_op_reduce, and not between replicas */
} abele_reduction;

typedef struct abele_collective {
    abele_collective_kind kind;
    abele_reduction reduction; /* applied in the order of the replicas */
    size_t members;            /* replicas in each group; 0: all */
    size_t stride;             /* distance between a group's members; 0 is taken as 1 */
} abele_collective;

/* Exchanges data within each group of replicas. Every member of a group must reach the step. */
ABELE_API ABELE_MUST_USE abele_program *
abele_program_collective(abele_collective collective, const abele_tensor *from, const abele_tensor *to);

ABELE_END_DECLARATIONS

#endif
