/* Reading the entries of debug information. */
#ifndef AB_CODELET_ANALYSIS_DIES_H
#define AB_CODELET_ANALYSIS_DIES_H

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

#define AB_EACH_CHILD(child, parent)                                                                         \
    for (Dwarf_Die child, *more_##child = dwarf_child((parent), &child) == 0 ? &child : NULL; more_##child;  \
         more_##child = dwarf_siblingof(&child, &child) == 0 ? &child : NULL)

static inline const char *ab_die_name(Dwarf_Die *die)
{
    const char *name = dwarf_diename(die);
    return name ? name : "";
}

static inline bool ab_die_is_class(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_class_type || dwarf_tag(die) == DW_TAG_structure_type;
}

static inline bool ab_die_declared_type(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) != NULL;
}

/* The type of `die`, without typedefs and qualifiers. The two may be the same. */
static inline bool ab_die_type(Dwarf_Die *die, Dwarf_Die *type)
{
    return ab_die_declared_type(die, type) && dwarf_peel_type(type, type) == 0;
}

#endif
