// Special values of labels and logarithms.
#ifndef ABELE_POPOPS_ENCODING_CONSTANTS_HPP
#define ABELE_POPOPS_ENCODING_CONSTANTS_HPP

#include <abele/ops/encode.h>

#define MASKED_LABEL_CODE ABELE_NO_LABEL

// The least normal float, and the least positive half.
#define EPS_LOG_N_FLOAT (1.17549435e-38F)
#define EPS_LOG_N_HALF (0.000000059605F)

#endif
