/* The state of the checker, which its files share, and what they all ask of it. */
#ifndef AB_CHECK_CHECKER_H
#define AB_CHECK_CHECKER_H

#include "check/origins.h"
#include "check/sandbox.h"
#include "check/tally.h"
#include "ipu/replay.h"
#include "runtime/pool.h"
#include "runtime/vertex_code.h"

#include <setjmp.h>

typedef struct ab_checker ab_checker;
typedef AB_ARRAY(ab_mark) ab_mark_list;

/* Places of a snapshot that a vertex has read, from one instruction. */
typedef struct ab_snapshot_read {
    size_t vertex, field, place, count;
    const void *caller;
} ab_snapshot_read;

/* Each is 0, or 1 + a worker. */
typedef struct ab_byte_users {
    uint8_t writer, reader;
} ab_byte_users;

/* What one thread needs to watch a vertex. Tile t always has watch t % watch_count. */
typedef struct ab_watch {
    ab_checker *checker;
    ab_sandbox box;
    ab_tally findings;
    AB_ARRAY(ab_snapshot_read) reads; /* in this compute set, by ascending vertex */
    bool has_stopped_vertex, has_non_finite;
    AB_ARRAY(const char *) local_names;
    AB_ARRAY(uint8_t)
    unset; /* for each byte of stack, downwards: 0, or 1 + the index of its unset local's name */
    AB_ARRAY(ab_byte_users) variables; /* for each byte of a library */
    size_t first_variable;             /* those before it are unused, and not cleared */

    /* Of the vertex in hand. */
    size_t number;
    const ab_vertex *vertex;
    uint32_t worker;
    uintptr_t stack_top; /* its code's frames are below this */
    jmp_buf stop;
    struct {
        const char *data; /* NULL if there is none */
        size_t bytes;
        const void *caller;
    } store; /* the latest, whose value can be looked at only when it has happened */
    struct {
        const char *data; /* NULL if there is none */
        size_t field, place;
        unsigned kind;
        const void *caller;
    } load; /* of what an earlier worker stored; held back, since a store there makes it a worker-race instead
             */

    char padding[AB_CACHE_LINE];
} ab_watch;

struct ab_checker {
    ab_replay_observer observer;
    const abele_executable *executable;
    ab_backend_options options;
    ab_arena arena;
    ab_origins origins;
    ab_tally findings; /* of all but running vertices */
    ab_mark_list scratch;
    uint64_t time;         /* counts vertices and other steps */
    bool seeks_non_finite; /* until this run has found one */

    /* Vertices. */
    ab_vertex_code *code;
    ab_checked_module **modules; /* for each vertex type; types of one module share it */
    ab_hooks hooks;
    bool has_kept_pointers; /* so any vertex may reach its tile's own memory */
    ab_pool *pool;
    size_t watch_count;
    ab_watch *watches;
    struct ab_set_facts *sets;
    ab_view *snapshots;      /* for each variable: what it is a copy of, if a field reads it as a snapshot */
    AB_ARRAY(ab_view) parts; /* the same for fields that read a part of a shared snapshot */
    ab_table part_numbers;   /* from such a field to its index there */
    ab_marks writers; /* within a set that has snapshots: 1 + the vertex that has written each element */

    /* The compute set in hand. */
    size_t set, replica;
    void *const *objects;
    bool seeks_races;

    /* Kernels. */
    char *kernel_pages;
    size_t kernel_bytes;

    /* Transfers. */
    ab_mark_list *contributions;     /* of each replica to the collective in progress */
    AB_ARRAY(int64_t) row_numbers;   /* of the remote copy in progress */
    ab_table remote_index;           /* from a buffer, a replica and a row to its place in `remote_rows` */
    AB_ARRAY(ab_mark *) remote_rows; /* the origins of a row, or NULL if all of it is defined */
};

static inline ab_boxed_field *ab_watch_field(const ab_watch *watch, size_t field)
{
    return &watch->box.fields.items[field];
}

static inline bool ab_checker_seeks(const ab_checker *checker, ab_fault kind)
{
    return !(checker->options.ignored_faults >> kind & 1);
}

/* Room for `count` marks, until the next call. */
static inline ab_mark *ab_checker_scratch(ab_checker *checker, size_t count)
{
    return AB_RESERVE(&checker->scratch, count + 1);
}

/* Surrounds what code without hooks may write. As a number of any type, it is unlikely to be stored. */
enum { AB_GUARD = 0xfb };

/* The index of the first byte that is no longer AB_GUARD, or `bytes`. */
static inline size_t ab_first_breach(const char *guard, size_t bytes)
{
    if ((uint8_t)*guard == AB_GUARD && ab_is_uniform(guard, bytes))
        return bytes;
    size_t at = 0;
    while ((uint8_t)guard[at] == AB_GUARD)
        at++;
    return at;
}

void ab_checker_seek_non_finite_again(ab_checker *checker);

/* Reports what has been found, as ab_check_conclude does. */
bool ab_checker_conclude(ab_checker *checker);

/* Whether the checker hears of the accesses of this type's vertices. */
bool ab_type_is_watched(const ab_checker *checker, const ab_vertex_type *type);

/* Whether a field's old values are lost to its vertex. An Output's are, unless it overlaps another field. */
bool ab_watch_starts_empty(const ab_watch *watch, const ab_boxed_field *boxed);

/* Whether the vertex has workers, and the kind is not ignored. */
bool ab_watch_seeks_among_workers(const ab_watch *watch, ab_fault kind);

/* The bytes that are stored as one, if workers could race for them through this field; otherwise 0. */
size_t ab_watch_contested_word(const ab_watch *watch, const ab_boxed_field *boxed);

#endif
