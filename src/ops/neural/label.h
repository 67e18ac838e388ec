/* Labels: the right class for each row of a classifier's scores. */
#ifndef AB_OPS_NEURAL_LABEL_H
#define AB_OPS_NEURAL_LABEL_H

#include "ops/common.h"

/* Checks that `scores` has rows of at least one number, and that `labels` has one label for each. */
bool ab_labels_check(const char *what, const abele_tensor *scores, const abele_tensor *labels);

/* Reads the label of a row. Unless any is allowed, it fails for one that is no class and not ABELE_NO_LABEL.
 */
bool ab_label_read(const abele_array *labels, size_t row, size_t classes, bool allows_any, uint32_t *label);

#endif
