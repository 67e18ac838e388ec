/* The formats of abele_graph_describe. */
#ifndef AB_GRAPH_DESCRIBE_H
#define AB_GRAPH_DESCRIBE_H

#include "graph/program.h"

void ab_graph_write_json(ab_contents *contents, FILE *file);

/* With `each_vertex` every vertex is a node; otherwise every step is. */
void ab_graph_write_dot(const ab_contents *contents, size_t count, abele_program *const *programs,
                        bool each_vertex, FILE *file);

#endif
