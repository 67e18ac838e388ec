/* Which fields' data decides the elements that a vertex writes. */
#ifndef AB_IR_DECIDERS_H
#define AB_IR_DECIDERS_H

#include "passes.h"

/* Where a pointer may lead. Globals and the tables of rows have no bit. */
typedef struct ir_pointees {
    uint64_t fields; /* their data */
    uint64_t locals; /* which may share bits; the vertex object counts as one */
    bool is_fixed;   /* nothing that the vertex does changes what is there */
} ir_pointees;

typedef ir_pointees ir_pointee_finder(const void *context, LLVMValueRef pointer);

/* The `deciders` of an ab_vertex_type whose code lets no address of a field's data escape, or NULL. */
const uint64_t *ir_find_deciders(const ir_program *program, const ab_vertex_type *type, const ir_reach *reach,
                                 ir_pointee_finder *find, const void *context);

#endif
