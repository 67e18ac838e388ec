/* The kinds of fault that check mode finds. docs/checking.md describes them. */
#ifndef AB_CHECK_FAULTS_H
#define AB_CHECK_FAULTS_H

#include "base/text.h"

typedef enum ab_fault {
    AB_FAULT_OUT_OF_BOUNDS,
    AB_FAULT_INPUT_WRITE,
    AB_FAULT_UNINITIALISED,
    AB_FAULT_DISCARDED,
    AB_FAULT_UNWRITTEN_OUTPUT,
    AB_FAULT_UNDEFINED_DELIVERY,
    AB_FAULT_VERTEX_RACE,
    AB_FAULT_WORKER_RACE,
    AB_FAULT_WORKER_READ,
    AB_FAULT_SUBWORD_RACE,
    AB_FAULT_NON_FINITE,
    AB_FAULT_KINDS
} ab_fault;

/* "out-of-bounds" */
const char *ab_fault_name(ab_fault kind);

/* Reads names with commas or spaces between them as a set, with bit 1 << kind for each. */
bool ab_faults_parse(const char *text, unsigned *set);

/* All the names, for a message. */
ab_phrase ab_faults_phrase(void);

#endif
