/* The kernel beneath sorting and top-k, which ranks the rows along its operands' last dimension. */
#ifndef AB_OPS_SORT_SORT_KERNEL_H
#define AB_OPS_SORT_SORT_KERNEL_H

#include <stdint.h>

#define AB_SORT_KERNEL "abele.sort"

/* Three operands give positions, and four move values. All are strided. */
enum { AB_SORT_KEYS, AB_SORT_CHOSEN_KEYS, AB_SORT_CHOSEN_OTHERS, AB_SORT_VALUES };

typedef struct ab_sort_parameters {
    uint8_t largest, descending;
} ab_sort_parameters;

#endif
