/* Which elements of each variable a member holds, and where.
 *
 * Of a variable that is cut across its rows it holds only the columns that it touches, and of those only the
 * runs of rows, each as a variable of its own. Elements keep their alignment, and what was contiguous stays
 * so. */
#ifndef AB_CLUSTER_HOLDINGS_H
#define AB_CLUSTER_HOLDINGS_H

#include "cluster/draft.h"
#include "cluster/owners.h"

typedef struct ab_holdings ab_holdings;

/* For the steps of the draft that `is_used` marks. Adds the variables to `part`. */
ab_holdings *ab_holdings_find(const ab_owners *owners, const ab_draft *draft, const bool *is_used,
                              abele_executable *part);
void ab_holdings_destroy(ab_holdings *holdings);

/* Visits those of the block's elements that are held, where they lie in the part, with their places. */
void ab_holdings_locate(const ab_holdings *holdings, const ab_block *block, ab_block_visitor *visit,
                        void *context);

#endif
