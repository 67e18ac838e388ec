/* .gp files: reading one, and what popc does with one before it compiles. */
#include "fuzz/fuzz.h"

#include "codelet/building/package.h"

void fuzz_make_seeds(void)
{
    fuzz_add_fixtures("*.gp");
}

bool fuzz_one(const char *data, size_t size)
{
    void *file = fuzz_pack("ABELE.GP", data, &size);
    ab_module *module = ab_package_read(fuzz_file(file, size));
    free(file);
    if (!module)
        return false;
    ab_module *copy = ab_module_create(module->workers);
    ab_module_add_sources(copy, module);
    if (copy->sources.count == module->sources.count)
        FUZZ_REQUIRE(ab_digest_equal(ab_module_digest(copy), ab_module_digest(module)));
    ab_module_release(copy);
    ab_module_release(module);
    return true;
}
