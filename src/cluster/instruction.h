/* The length of an x86-64 instruction, and the address that it names. */
#ifndef AB_CLUSTER_INSTRUCTION_H
#define AB_CLUSTER_INSTRUCTION_H

#include <stdbool.h>
#include <stddef.h>

typedef struct ab_instruction {
    size_t bytes;                /* 0 if it is not one that compilers make of plain C */
    const unsigned char *target; /* of a jump, a call or an operand, if that is relative to it; or NULL */
    bool is_thread_local;        /* the stack's guard does not count */
} ab_instruction;

ab_instruction ab_instruction_at(const unsigned char *code);

#endif
