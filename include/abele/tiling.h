/* How the IPU model divides a kernel step among tiles. It changes no result, and nothing on the host. This is
 * for bindings and operator libraries, and abele.h leaves it out. */
#ifndef ABELE_TILING_H
#define ABELE_TILING_H

#include <abele/graph.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

/* The share of a tile's memory that a product's temporaries may take, unless it is given another. */
#define ABELE_DEFAULT_MEMORY_PROPORTION 0.6

/* Lets the products and convolutions among `steps` use all the tiles of `graph`, and `memory_proportion` of
 * each for temporaries. Otherwise they keep to the tiles that hold their operands. Takes over `steps`, and
 * returns it. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_allow_tiles(abele_program *steps, abele_graph *graph,
                                                                  double memory_proportion);

ABELE_END_DECLARATIONS

#endif
