/* The blobs of PopEF files. What is read must survive being saved, and may hold saved tensors. */
#include "fuzz/fuzz.h"

#include <abele/popef.h>
#include <abele/poplar.h>

static abele_graph *small_graph(void)
{
    abele_target *target = abele_target_create("ipu2", 1);
    abele_graph *graph = abele_graph_create(target);
    abele_target_destroy(target);
    return graph;
}

void fuzz_make_seeds(void)
{
    fuzz_add_fixtures("*.popef");
}

bool fuzz_one(const char *data, size_t size)
{
    void *file = fuzz_pack("ABELE.BL", data, &size);
    abele_blob *blob = abele_blob_decode(file, size, NULL);
    if (blob) {
        abele_graph *graph = small_graph();
        const abele_tensor **tensors = NULL;
        abele_error error;
        const bool has_tensors = abele_tensors_decode(graph, file, size, &tensors) >= 0;
        FUZZ_REQUIRE(abele_error_take(&error) != has_tensors);
        abele_free(tensors);
        abele_graph_release(graph);

        void *saved = abele_blob_encode(blob, &size);
        abele_blob *again = abele_blob_decode(saved, size, NULL);
        FUZZ_REQUIRE(again && again->field_count == blob->field_count && again->size == blob->size);
        FUZZ_REQUIRE(blob->size == 0 || memcmp(again->data, blob->data, blob->size) == 0);
        abele_blob_destroy(again);
        abele_free(saved);
    }
    const bool is_accepted = blob != NULL;
    abele_blob_destroy(blob);
    free(file);
    return is_accepted;
}
