/* An executable planned for an IPU, as plain data. It describes one replica. Building it loads and runs none
 * of the executable's code.
 *
 *   planning.c   runs the passes below in order
 *   layout.c     gives each variable an allocation on each of its tiles, and finds views in them
 *   groups.c     merges adjacent copies, and the kernel steps of a compute set
 *   traffic.c    turns moves between allocations into messages and on-tile copies
 *   deliveries.c makes an exchange of those messages, and schedules it
 *   stages.c     makes the phases of each step, with compute.c, kernel.c and host_transfer.c
 *   operators.c  holds the work and the flows of kernel steps, of the kinds in operator_kinds.h
 *   lives.c      finds when each allocation is needed
 *   allocator.c  gives allocations their addresses
 *   clock.c      runs phases on a clock for each tile
 *   replay.c     runs the plan on a memory for each tile, with replay_compute.c and replay_shadow.c
 *
 * A view or a move is "located" if its blocks name allocations instead of variables, and count elements from
 * the start of those. */
#ifndef AB_IPU_PLAN_H
#define AB_IPU_PLAN_H

#include "base/table.h"
#include "executable/hazards.h"
#include "ipu/exchange.h"

/* ---- Memory ---- */

typedef enum ab_ipu_category {
    AB_MEMORY_VARIABLE,
    AB_MEMORY_CONSTANT,
    AB_MEMORY_TEMPORARY,    /* snapshots, gathered fields and operands, and buffers for rearrangement */
    AB_MEMORY_VERTEX_STATE, /* edge pointers, sizes and state fields */
    AB_MEMORY_EXCHANGE_CODE,
    AB_MEMORY_CODE, /* of control and of vertices; see ab_worker_type */
    AB_MEMORY_STACK,
    AB_MEMORY_CATEGORIES
} ab_ipu_category;

/* "Variables", "Exchange Code" */
const char *ab_ipu_category_name(ab_ipu_category category);

typedef struct ab_ipu_allocation {
    const char *name;
    ab_ipu_category category;
    uint32_t tile;
    size_t variable; /* the executable's, or AB_ABSENT */
    size_t stage;    /* the only one that uses it, or AB_ABSENT */
    uint64_t address, bytes;
    uint32_t alignment;
    bool is_always_live; /* otherwise it may share its addresses */
    bool is_exchanged;   /* so it keeps out of the elements that hold exchange code */

    /* It shares, though an Output's vertex may skip some elements. An IPU would lose those, but Abele keeps
     * them, so replay has a copy off the tile. */
    bool is_shadowed;
} ab_ipu_allocation;

typedef struct ab_ipu_tile {
    size_t allocation_count;
    const size_t *allocations;                     /* by address */
    uint64_t bytes;                                /* up to its highest address, gaps included */
    uint64_t occupied_bytes;                       /* gaps excluded */
    uint64_t always_live_bytes;                    /* the part of that which is never shared */
    uint64_t category_bytes[AB_MEMORY_CATEGORIES]; /* each allocation in full, even if it shares */
} ab_ipu_tile;

static inline uint64_t ab_ipu_code_bytes(const ab_ipu_tile *tile)
{
    return tile->category_bytes[AB_MEMORY_EXCHANGE_CODE] + tile->category_bytes[AB_MEMORY_CODE];
}

/* ---- Phases ---- */

typedef enum ab_ipu_phase_kind {
    AB_PHASE_COPY,      /* within tiles: copies */
    AB_PHASE_PRELOAD,   /* copies that keep what a vertex skips of a gathered Output; an IPU makes none */
    AB_PHASE_EXCHANGE,  /* a sync, then the schedule */
    AB_PHASE_COMPUTE,   /* a compute set or a kernel */
    AB_PHASE_HOST,      /* a transfer between the host and the tiles with loads; the others do not wait */
    AB_PHASE_SYNC,      /* all tiles meet: a sync step, or the sharing of a predicate */
    AB_PHASE_COLLECTIVE /* all tiles of a group of replicas meet, and use the links */
} ab_ipu_phase_kind;

/* "copy", "exchange" */
const char *ab_ipu_phase_name(ab_ipu_phase_kind kind);

typedef struct ab_ipu_copy {
    ab_move move; /* located */
    size_t element_bytes;
} ab_ipu_copy;

/* The time that a phase takes on one tile, counted from the end of its sync. */
typedef struct ab_ipu_load {
    uint32_t tile;
    uint64_t cycles;
} ab_ipu_load;

typedef struct ab_ipu_phase {
    ab_ipu_phase_kind kind;
    uint64_t sync_cycles; /* of the sync that opens it */
    uint64_t cycles;      /* after that, on the slowest tile */
    uint64_t bytes;       /* that are delivered */
    double idle_cycles;   /* of compute, over all tiles: the turns of workers that have nothing to do */
    bool is_fallback;     /* the cycles rest on a guess: see ab_is_guess for vertices */

    /* An exchange that is timed by its busiest tiles; see flows.h. Its transfers have no addresses or starts,
     * and may list their source among the receivers, so it is neither checked nor replayed. */
    bool is_summarised;
    bool is_global; /* its sync spans IPUs */
    size_t load_count;
    const ab_ipu_load *loads; /* by ascending tile */

    size_t copy_count;
    const ab_ipu_copy *copies;
    ab_exchange exchange; /* what was asked for */
    ab_schedule schedule; /* and how it is done */
} ab_ipu_phase;

/* ---- Stages ---- */

/* Why a group of copies did not take in the copy after it. */
typedef struct ab_ipu_split {
    ab_hazard_kind hazard; /* of the later with the earlier; none if what follows is no copy */
    size_t earlier, later; /* steps */
    ab_element element;    /* one that both touch */
} ab_ipu_split;

/* A group of merged copies, a wave of kernel steps, one other step of work, or one view of a step that is
 * control or host IO. A stage that the program has in several places is planned once. */
typedef struct ab_ipu_stage {
    ab_step_kind kind;
    const char *name; /* of its compute set, kernel, stream or first step; may be "" */
    size_t step_count;
    const size_t *steps; /* the executable's; only copies and kernel steps come several at once */
    ab_ipu_split split;

    size_t phase_count;
    ab_ipu_phase *phases;
    uint64_t cycles; /* the sum of its phases with their syncs; tiles that run ahead can make it less */

    /* Located. Of a compute set: each field of each vertex in turn, on the vertex's tile. Of kernel steps:
     * the operands of each in turn. Of a view: that view. */
    size_t view_count;
    const ab_view *views;
} ab_ipu_stage;

/* The program tree, in which subtrees may be shared. Children come before their parents. */
typedef struct ab_ipu_node {
    /* NULL for work, which has stages, and for a sequence, which has children. Otherwise there is a stage for
     * each of the step's views and a child for each of its children, AB_ABSENT if that does nothing. */
    const ab_step *step;
    uint64_t repeats; /* of work, and of AB_STEP_REPEAT; otherwise 1 */
    size_t stage_count, child_count;
    const size_t *stages, *children;
} ab_ipu_node;

/* ---- The plan ---- */

typedef struct ab_ipu_plan {
    const abele_executable *executable;
    ab_ipu_parameters parameters;

    size_t tile_count;
    ab_ipu_tile *tiles;
    ab_code_place *exchange_code; /* for each tile */
    AB_ARRAY(ab_ipu_allocation) allocations;
    size_t fullest_tile, overfull_tiles; /* an overfull tile has been given the memory that it needs */
    size_t broken_constraints;           /* the poplar::constraints that no placement was found for */

    AB_ARRAY(ab_ipu_stage) stages; /* those that a program can reach */
    AB_ARRAY(ab_ipu_node) nodes;
    size_t *programs; /* the node of each, AB_ABSENT if it does nothing */

    struct ab_vertex_counts *vertex_counts; /* see vertex_cycles.h */

    /* For ab_ipu_plan_locate and ab_ipu_plan_find_work. */
    struct ab_ipu_layout *layout;
    ab_table work_nodes;
    ab_arena arena;
} ab_ipu_plan;

/* An exchange of more than `most_scheduled` transfers is summarised, and the plan then cannot be replayed.
 * The executable must outlive the plan. Fails with ABELE_ERROR_MEMORY if its transfers are too many. */
ab_ipu_plan *ab_ipu_plan_scheduling(const abele_executable *executable, size_t most_scheduled);

/* A plan to be described. Scheduling a larger exchange would take gigabytes. */
static inline ab_ipu_plan *ab_ipu_plan_create(const abele_executable *executable)
{
    return ab_ipu_plan_scheduling(executable, (size_t)1 << 22);
}

/* To be asked first. Fails unless the thread has the stack, and the process the memory for the tiles. */
bool ab_ipu_can_plan(const abele_executable *executable);

/* NULL is ignored. */
void ab_ipu_plan_destroy(ab_ipu_plan *plan);

/* Code runs only from region 0, so a tile with more of it than this is overfull too. */
static inline uint64_t ab_ipu_room_for_code(const ab_ipu_plan *plan)
{
    return plan->parameters.interleaved_base - plan->parameters.memory_base;
}

static inline bool ab_ipu_is_overfull(const ab_ipu_plan *plan, const ab_ipu_tile *tile)
{
    return tile->bytes > plan->parameters.memory_bytes ||
           ab_ipu_code_bytes(tile) > ab_ipu_room_for_code(plan);
}

/* Holds every schedule to ab_schedule_check. Fails with ABELE_ERROR_RUNTIME, naming the stage and the breach.
 */
bool ab_ipu_plan_check(const ab_ipu_plan *plan);

/* The compute set that a stage runs, or NULL. */
const ab_compute_set *ab_stage_set(const ab_ipu_plan *plan, const ab_ipu_stage *stage);

uint64_t ab_ipu_vertex_state_bytes(const ab_ipu_plan *plan, const ab_vertex *vertex);

/* The located form of a view of the executable's variables. */
ab_view ab_ipu_plan_locate(const ab_ipu_plan *plan, const ab_view *view, ab_arena *arena);

/* The node for a stretch of work that the flow hands to a back end. */
const ab_ipu_node *ab_ipu_plan_find_work(const ab_ipu_plan *plan, size_t step_count, const size_t *steps,
                                         uint64_t repeats);

#endif
