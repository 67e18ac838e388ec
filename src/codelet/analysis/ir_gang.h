/* A function that abele-ir is to widen (see ir/lanes/lanes.h), and what it finds. */
#ifndef AB_CODELET_ANALYSIS_IR_GANG_H
#define AB_CODELET_ANALYSIS_IR_GANG_H

#include "codelet/words.h"

/* Functions that nothing defines, by which such a function tells abele-ir something. */
#define AB_MARKS_CHANGE "abele_marks_change" /* (field): its state has changed */
#define AB_MARKS_ROW_SIZE                                                                                    \
    "abele_marks_row_size" /* (table, size): each row has this size, whatever the table says */

/* It has one value for all lanes. */
typedef struct ab_ir_parameter {
    unsigned granule; /* for a pointer to interleaved elements, their size; otherwise 0 */
    bool is_single;   /* it points to one element for each lane */
    bool has_typical;
    int64_t typical; /* of the integer that it is, or of those that it points to */
} ab_ir_parameter;

typedef struct ab_ir_gang {
    const char *symbol;
    unsigned width;
    bool fields_are_disjoint;
    AB_ARRAY(ab_ir_parameter) parameters;

    /* As in ab_gang_verdict. A function that is refused already need not exist. */
    const char *refusal;
    AB_ARRAY(size_t) changed_state;
    uint64_t plain_cycles, gang_cycles;
    bool gathers;
} ab_ir_gang;

typedef AB_ARRAY(ab_ir_gang) ab_ir_gangs;

void ab_ir_gangs_archive(ab_archive *archive, ab_ir_gangs *gangs);

#endif
