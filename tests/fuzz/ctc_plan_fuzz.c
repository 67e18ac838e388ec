/* The planConstraints of a CTC loss. */
#include "fuzz/fuzz.h"

#include <abele/popnn_recurrent.h>

void fuzz_make_seeds(void)
{
    fuzz_add_text("{\"parallel\": {\"time\": 4, \"label\": \"2\", \"lastBlankOnSeparateTile\": 0}}");
    fuzz_add_text("{\"serial\": {\"batch\": 1}, \"parallel\": {\"sliceIntoOutput\": true}}");
}

bool fuzz_one(const char *data, size_t size)
{
    (void)size;
    abele_target *target = abele_target_create("ipu2", 1);
    abele_graph *graph = abele_graph_create(target);
    const bool ok = abele_popnn_ctc_check_plan(graph, ABELE_FLOAT, 8, 2, 3, 0.5, data);
    abele_graph_release(graph);
    abele_target_destroy(target);
    return ok;
}
