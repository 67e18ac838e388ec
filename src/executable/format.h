/* The executable's file. abele/executable.h has the functions that write and read it. */
#ifndef AB_EXECUTABLE_FORMAT_H
#define AB_EXECUTABLE_FORMAT_H

#include "base/archive.h"

extern const ab_archive_format ab_executable_format;

#endif
