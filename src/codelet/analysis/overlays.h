/* A codelet may cast a field's pointer to lay a type over a tensor. If that type holds a pointer, long or
 * size_t, it is wider than on an IPU. That is right for data that the host laid out with the same type, and
 * wrong for data laid out for the IPU, and only the user knows which it is. */
#ifndef AB_CODELET_ANALYSIS_OVERLAYS_H
#define AB_CODELET_ANALYSIS_OVERLAYS_H

#include "codelet/analysis/dies.h"
#include "codelet/analysis/scan.h"

/* A line for each such type that the source casts pointers to, or "". `unit` is its debug information. */
const char *ab_overlay_warnings(ab_arena *arena, const ab_scan *scan, Dwarf_Die *unit);

#endif
