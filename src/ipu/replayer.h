/* The state of the model back end, which its files share. */
#ifndef AB_IPU_REPLAYER_H
#define AB_IPU_REPLAYER_H

#include "ipu/clock.h"
#include "ipu/replay_observer.h"
#include "ipu/worker_meter.h"
#include "runtime/backend.h"
#include "runtime/copy.h"
#include "runtime/vertex_code.h"

/* Offsets count from the start of a replica's memory, or of the host's copy of a view. */
typedef struct ab_copy_list {
    size_t count;
    ab_copy *copies;
} ab_copy_list;

typedef struct ab_replay_stage {
    ab_copy_list *phases;              /* the copies of each */
    struct ab_replay_vertex *vertices; /* of a compute set */
    void **objects;                    /* room for the address of each */
    struct ab_replay_kernel *kernels;  /* for each of its steps */
    ab_copy_list restores, saves;      /* from shadows before it, and to them after */
} ab_replay_stage;

/* Zeroed pages, with a part for each replica or one for all. */
typedef struct ab_replay_area {
    char *pages;
    size_t part_bytes, parts;
} ab_replay_area;

typedef struct ab_replayer {
    ab_backend backend;
    ab_ipu_plan *plan;
    ab_vertex_code *code;         /* either this */
    ab_replay_observer *observer; /* or this is NULL */
    ab_meter *meter;              /* may be NULL */
    ab_arena arena;
    ab_copy_shapes shapes;

    size_t *tile_offsets;   /* of each tile's memory in a replica's */
    size_t *shadow_offsets; /* likewise, for each allocation that is shadowed */
    bool *has_shadows;      /* for each variable */
    ab_replay_area memory;
    ab_replay_area objects;   /* of vertices; they hold the host's pointers, so are not in tile memory */
    ab_replay_area workspace; /* a kernel's operands, workspace and scratch */
    size_t random_variable;
    ab_replay_stage *stages;
    ab_table view_stages; /* from the address of a step's view to its stage */

    ab_ipu_clock *clocks; /* for each replica */
    ab_ipu_time at_last_end;
    uint64_t arrival; /* of the last replica at the collective in progress */
    bool is_arriving;
} ab_replayer;

static inline char *ab_replay_part(const ab_replay_area *area, size_t part)
{
    return area->pages + part * area->part_bytes;
}

/* Where an allocation begins in a replica's memory. */
size_t ab_replay_offset(const ab_replayer *self, uint32_t allocation);

/* The copies from a located view to row-major memory, or back. */
ab_copy_list ab_replay_plan_view(ab_replayer *self, const ab_view *view, bool to_tiles);

void ab_replay_copy(const ab_copy_list *list, void *to, const void *from);

/* ---- replay_shadow.c ---- */

/* Makes room for the shadows after the tiles' memories. */
void ab_replay_place_shadows(ab_replayer *self);

/* Fills in a stage's `restores` and `saves`. */
void ab_replay_plan_shadows(ab_replayer *self, size_t stage);

/* ---- replay_compute.c ---- */

/* Binds the vertices or the kernel of a stage, and makes room for them in the areas. */
bool ab_replay_bind(ab_replayer *self, size_t stage);

/* Writes a stage's vertex objects as they are at load. */
void ab_replay_reset_vertices(const ab_replayer *self, size_t stage, size_t replica);

bool ab_replay_compute(ab_replayer *self, size_t stage, size_t replica);

#endif
