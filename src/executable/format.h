/* The executable's file, version 2. abele/executable.h has the functions that write and read it.
 *
 * Version 1 differs only in its modules, each of which says its own layout.
 *
 * This is the definition: the structures in memory are free to differ, and to change. Within the container of
 * base/archive.h, each name below is a number, unless it is quoted (a string) or has a rule. [x] is a count
 * and that many x, and x? is 0, or 1 and an x. Public enumerations have their fixed numbers, and the others
 * have the codes in format.c.
 *
 *   file         target replicas ["key" "value"] [variable] [initialiser] [vertex_type] [set]
 *                [handle] [handle] [stream] [buffer] [function] [step] [first_step_of_program]
 *   target       see ab_target_archive
 *   block        variable +-offset +-place [+-extent +-stride +-place_stride]
 *   view         type count [block]
 *   variable     "name" kind type count [extent] [block tile]
 *   initialiser  view value_count bytes
 *   vertex_type  0 layout | 1 module_number module index       a module is left out if its number is not new
 *   set          "name" [type_number tile estimate cycles flops [field]]    estimate: 0 none, 2 advisory
 *   field        view row_count [row_end]? bytes? binding
 *   handle       "name" view [extent]                          first the host's reads, then its writes
 *   stream       "name" kind type count
 *   buffer       "name" type count rows
 *   function     "name" input_count output_count [type count]
 *   step         kind index number "name" "text"? [child] [view] [[extent]]? and for some kinds more:
 *     copy       [block destination]
 *     switch     [+-case]
 *     kernel     "name" version [view [extent] use needs_copy] parameter_bytes bytes cycles
 *                and then, if its `number` has AB_HAS_ALLOWANCE: allowed_memory [first_tile end_tile]
 *     print      summarise_above edge_items line_width digits float_style separator open close
 *     collective kind reduction members stride */
#ifndef AB_EXECUTABLE_FORMAT_H
#define AB_EXECUTABLE_FORMAT_H

#include "base/archive.h"

/* The bits of a kernel step's `number`. */
enum { AB_HAS_ALLOWANCE = 1, AB_KERNEL_SATURATES = 2 };

extern const ab_archive_format ab_executable_format;

/* Each lists its enumerators by their codes. */
extern const int ab_variable_kind_codes[5], ab_binding_codes[3], ab_step_kind_codes[20];

#endif
