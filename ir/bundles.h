/* Finds that a loop does the same to each of several neighbouring elements, whether it does so with short
 * vectors, with their lanes one by one, or with both.
 *
 * A lane is one scalar of a value, seen through insertions, extractions and shuffles. A bundle has a lane for
 * each element of an iteration, all of which are made in the same way. Bundles are found from the stores
 * backwards, as in superword vectorisation. */
#ifndef AB_IR_BUNDLES_H
#define AB_IR_BUNDLES_H

#include "affine.h"

enum { IR_MAX_WIDTH = 16, IR_MAX_BUNDLES = 256, IR_MAX_OPERANDS = 3 };

typedef struct ir_lane {
    LLVMValueRef value;
    unsigned index; /* 0 in a scalar */
} ir_lane;

typedef enum ir_bundle_kind { IR_INVARIANT, IR_LOAD, IR_OPERATION, IR_STORE } ir_bundle_kind;

typedef struct ir_bundle {
    ir_bundle_kind kind;
    ir_lane lanes[IR_MAX_WIDTH];
    LLVMTypeRef type; /* of a lane, or of what it stores */
    ir_affine
        address; /* of lane 0, in a load or a store. The others follow it, or if its step is 0 share it */
    size_t operands[IR_MAX_OPERANDS], operand_count; /* earlier bundles */
} ir_bundle;

typedef struct ir_bundles {
    unsigned width; /* elements in an iteration */
    ir_bundle items[IR_MAX_BUNDLES];
    size_t count;
} ir_bundles;

/* False unless the loop has vectors, and all its effects are in the bundles of stores. */
bool ir_bundles_find(ir_loop *loop, ir_bundles *bundles);

#endif
