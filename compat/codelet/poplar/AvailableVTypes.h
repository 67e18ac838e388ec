/* The layouts that a field may ask for, which are those of an ipu2. */
#ifndef ABELE_POPLAR_AVAILABLE_V_TYPES_H
#define ABELE_POPLAR_AVAILABLE_V_TYPES_H

#define VECTOR_AVAIL_SHORT_SPAN 1
#define VECTOR_AVAIL_SCALED_PTR128 1
#define VECTORLIST_AVAIL_DELTANELEMENTS 1

#endif
