/* The numbers of an ipu2 tile. Its registers are left out: only the hardware has them. */
#ifndef ABELE_GC_TILE_DEFINES_H
#define ABELE_GC_TILE_DEFINES_H

/* MultiVertex::numWorkers() follows the target; this does not. */
#define CTXT_WORKERS 6

#define TMEM_BYTE_MAX_ADDRESS_WIDTH 21
#define TMEM_ELEMSIZE 0x4000
#define TMEM_REGION0_BASE_ADDR 0x4c000
#define TMEM_REGION1_BASE_ADDR 0x80000
#define TMEM_SIZE 0x9c000

#endif
