/* The numbers of an ipu2 tile. */
#include "../arch/gc_tile_defines.h" /* a system-wide installation keeps arch/ out of the search path */
