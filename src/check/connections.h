/* What the user connected to each field, behind the snapshots that compile/ has put in its place. */
#ifndef AB_CHECK_CONNECTIONS_H
#define AB_CHECK_CONNECTIONS_H

#include "check/checker.h"

/* To prepare, call the first once and then the second for each field. */
void ab_find_snapshots(ab_checker *checker);
void ab_find_snapshot_part(ab_checker *checker, const ab_field *field);

/* What a field is a snapshot of, or NULL; and the view that the user connected, in either case. */
const ab_view *ab_snapshot_source(const ab_checker *checker, const ab_field *field);
const ab_view *ab_connected_view(const ab_checker *checker, const ab_field *field);

/* "Sum on tile 3 in compute set 'add'", for a vertex of the set in hand. For the caller to free. */
char *ab_vertex_describe(const ab_checker *checker, const ab_vertex *vertex);

/* "in[2][7], which is heat[10][7]", for the caller to free. */
char *ab_field_place_describe(const ab_checker *checker, const ab_vertex *vertex, size_t field, size_t place);

#endif
