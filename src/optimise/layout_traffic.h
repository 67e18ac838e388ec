/* What all else does with the variables that gangs would have laid out anew. */
#ifndef AB_OPTIMISE_LAYOUT_TRAFFIC_H
#define AB_OPTIMISE_LAYOUT_TRAFFIC_H

#include "optimise/panels.h"

/* How a step other than gangs reaches a variable that has been laid out anew. */
typedef enum ab_reach {
    AB_EXCHANGED, /* copied or mapped to another such variable, whole vectors at a time */
    AB_CONVERTED, /* copied to or from row-major memory */
    AB_GATHERED,  /* element by element, for a kernel or a plain vertex */
    AB_REACH_COUNT
} ab_reach;

/* What steps other than gangs do with a variable, in one run of each program. */
typedef struct ab_traffic {
    double elements[AB_REACH_COUNT];
    double touches;        /* how many times over they refer to all of it */
    double largest_gather; /* elements that one would need a copy of at once */
    const char *obstacle;  /* why it must stay as it is, or NULL */
    bool is_wanted;        /* some gangs would have it laid out */
} ab_traffic;

/* Fills in the traffic, by variable, in which only `is_wanted` has been set. */
void ab_traffic_survey(ab_optimised *program, ab_traffic *traffic);

/* That of all the layout's variables; `touches` are those of the average element. */
ab_traffic ab_traffic_of_layout(const ab_optimised *program, const ab_traffic *traffic,
                                const ab_layout *layout);

#endif
