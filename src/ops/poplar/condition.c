/* Conditions of any type. */
#include "ops/common.h"

#include <abele/poplar.h>

abele_program *abele_op_if_nonzero(const abele_tensor *scalar, abele_program *then)
{
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *predicate = scalar;
    if (scalar && abele_tensor_type(scalar) >= ABELE_HALF)
        predicate = abele_op_map(abele_tensor_graph(scalar), "is nonzero",
                                 ABELE_APPLY(NOT_EQUAL, ABELE_TENSOR(scalar), ABELE_NUMBER(0)), &steps);
    abele_program *branch = abele_program_if(predicate, then, abele_program_sequence(0, NULL));
    return abele_program_sequence(ABELE_PROGRAMS(steps, branch));
}
