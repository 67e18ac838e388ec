/* Numbers as FP8 elements, for the operators that fill and pad. */
#ifndef AB_OPS_QUARTER_H
#define AB_OPS_QUARTER_H

#include "ops/common.h"

/* Whether the bits of one value in `tensor` depend on its metadata. Those of zero do not. */
bool ab_needs_metadata(const abele_tensor *tensor, abele_values value);

/* The bits of one value in a tensor of quarters. Fails if they depend on metadata that is no constant. */
bool ab_quarter_constant(const char *verb, const abele_tensor *tensor, abele_values value, uint8_t *bits);

/* Fills with one value, by the metadata at run time. */
abele_program *ab_fill_quarters(const abele_tensor *tensor, abele_values value);

#endif
