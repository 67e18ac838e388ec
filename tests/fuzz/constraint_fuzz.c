/* The text of a poplar::constraint. */
#include "fuzz/fuzz.h"

#include "codelet/types/constraint.h"

void fuzz_make_seeds(void)
{
    fuzz_add_text("elem(*a) != elem(**b)");
    fuzz_add_text(" region ( ** weights )\t!=region(*a) ");
}

bool fuzz_one(const char *data, size_t size)
{
    static const abele_field fields[] = {{.name = "a"}, {.name = "b"}, {.name = "weights"}};
    const ab_vertex_type type = {.name = "Type", .field_count = AB_COUNT_OF(fields), .fields = fields};
    ab_constraint constraint;
    if (!ab_constraint_parse(&type, data, &constraint))
        return false;
    FUZZ_REQUIRE(constraint.first < type.field_count && constraint.second < type.field_count);
    FUZZ_REQUIRE(strstr(data, fields[constraint.first].name) && strstr(data, fields[constraint.second].name));
    return true;
}
