/* The plan of a stretch of work: a list of windows and phases, and how often it runs. */
#ifndef AB_HOST_PLAN_H
#define AB_HOST_PLAN_H

#include "host/whole_operands.h"
#include "host/window.h"

/* One of the pointers is set. */
typedef struct ab_action {
    ab_phase *phase;
    ab_window *window;
    ab_whole_operands *gather, *scatter;
} ab_action;

/* See kept.h. */
typedef struct ab_kept_step {
    ab_work *work;
    bool *is_fresh; /* by replica */
    bool can_spoil; /* something writes a variable that it reads */
} ab_kept_step;

typedef struct ab_kept_list {
    size_t count;
    ab_kept_step *const *items;
} ab_kept_list;

struct ab_work {
    ab_stretch stretch; /* with only its copies, compute sets and kernels */
    size_t action_count;
    const ab_action *actions;
    uint64_t repeats; /* of the actions; 1 if a window has taken the loop over */
    ab_kept_list needed, spoiled;
    ab_work *next;   /* the rest of a stretch that the optimiser has split, or NULL */
    bool is_bracket; /* see ab_is_bracket */
};

/* Plans all the host's works. The vertices must be bound, and their objects reserved. */
bool ab_plan_works(ab_host *host);

/* Frees what the plans hold outside the host's arena. */
void ab_plans_free(ab_host *host);

bool ab_work_run(const ab_work *work, const ab_frame *frame);

#endif
