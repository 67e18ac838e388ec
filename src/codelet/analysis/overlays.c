#include "codelet/analysis/overlays.h"

#include "base/text.h"

typedef struct search {
    ab_arena *arena;
    ab_words targets, reported; /* names of types */
    const char *warnings;
} search;

/* Whether token `at` ends the name in `reinterpret_cast<NAME *>` or `(NAME *)`, or in those with `&`. */
static bool is_cast_to(const ab_scan *scan, size_t at)
{
    const ab_token *tokens = scan->tokens.items;
    const size_t sign = at + 1 + ab_token_is(scan, at + 1, "const volatile");
    if (tokens[at].kind != AB_TOKEN_WORD || tokens[at].replacement || !ab_token_is(scan, sign + 1, "> )") ||
        !strchr("*&", *tokens[sign].text))
        return false;
    while (at > 0 && (tokens[at].kind == AB_TOKEN_WORD || ab_token_is(scan, at, ":")))
        at--;
    return ab_token_is(scan, at - 1, "reinterpret_cast return") ||
           (at > 0 && ab_token_is(scan, at, "(") && tokens[at - 1].kind != AB_TOKEN_WORD);
}

static bool is_narrower_on_ipu(Dwarf_Die type)
{
    switch (dwarf_tag(&type)) {
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
        return true;
    case DW_TAG_base_type:
        return ab_same(ab_die_name(&type), "long") || ab_same(ab_die_name(&type), "unsigned long");
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        AB_EACH_CHILD (member, &type)
            if ((dwarf_tag(&member) == DW_TAG_member || dwarf_tag(&member) == DW_TAG_inheritance) &&
                !dwarf_hasattr(&member, DW_AT_declaration) && is_narrower_on_ipu(member))
                return true;
        return false;
    case DW_TAG_typedef: /* the system makes its 64-bit integers of long */
        if (strstr(ab_die_name(&type), "64_t") || strstr(ab_die_name(&type), "intmax_t"))
            return false;
        break;
    default:
        break;
    }
    return ab_die_declared_type(&type, &type) && is_narrower_on_ipu(type);
}

static void report(search *self, const char *name)
{
    if (ab_words_have(&self->reported, name))
        return;
    AB_APPEND(self->arena, &self->reported, name);
    self->warnings =
        ab_arena_format(self->arena,
                        "%sa pointer is cast to '%s', which is wider than on an IPU, where pointers, "
                        "long and size_t have 32 bits; over a tensor, use int32_t or int64_t\n",
                        self->warnings, name);
}

/* A class's own aliases are passed over, as their names are seldom unique. */
static void search_scope(search *self, Dwarf_Die *scope)
{
    AB_EACH_CHILD (child, scope) {
        const char *name = ab_die_name(&child);
        const int tag = dwarf_tag(&child);
        const bool is_record = ab_die_is_class(&child) || tag == DW_TAG_union_type;
        if ((is_record || (tag == DW_TAG_typedef && !ab_die_is_class(scope))) &&
            ab_words_have(&self->targets, name) && is_narrower_on_ipu(child))
            report(self, name);
        if (is_record || (tag == DW_TAG_namespace && !ab_is_listed(name, "std __gnu_cxx abele_codelet")))
            search_scope(self, &child);
    }
}

const char *ab_overlay_warnings(ab_arena *arena, const ab_scan *scan, Dwarf_Die *unit)
{
    search self = {arena, .warnings = ""};
    for (size_t i = 0; i < scan->tokens.count; i++) {
        if (!is_cast_to(scan, i))
            continue;
        const char *name = ab_arena_slice(arena, scan->tokens.items[i].text, scan->tokens.items[i].length);
        if (ab_same(name, "long") && !ab_token_is(scan, i - 1, "long"))
            report(&self, name);
        else if (!ab_words_have(&self.targets, name))
            AB_APPEND(arena, &self.targets, name);
    }
    if (self.targets.count)
        search_scope(&self, unit);
    return self.warnings;
}
