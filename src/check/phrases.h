/* How findings name things. */
#ifndef AB_CHECK_PHRASES_H
#define AB_CHECK_PHRASES_H

#include "base/text.h"
#include "executable/executable.h"

/* The element at a place of a view that has blocks. This takes time for each block. */
ab_element ab_view_element(const ab_view *view, size_t place);

/* Its name, or "variable 3" if it has none. */
ab_phrase ab_variable_phrase(const abele_executable *executable, uint32_t variable);

/* "heat[3][7]": the element at a place, in its variable's own shape. */
ab_phrase ab_place_phrase(const abele_executable *executable, const ab_view *view, size_t place);

/* " in compute set 'step'", or nothing if it has no name. */
ab_phrase ab_set_phrase(const ab_compute_set *set);

/* " of replica 2", or nothing if there is only one. */
ab_phrase ab_replica_phrase(const abele_executable *executable, size_t replica);

#endif
