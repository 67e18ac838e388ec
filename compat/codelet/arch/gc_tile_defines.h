/* The numbers of an ipu2 tile. Of its registers, only those that the builtins can use on a CPU are here. */
#ifndef ABELE_GC_TILE_DEFINES_H
#define ABELE_GC_TILE_DEFINES_H

/* MultiVertex::numWorkers() follows the target; this does not. */
#define CTXT_WORKERS 6

#define CSR_W_WSR__INDEX 0x1
#define CSR_W_WSR__CTXTID_M1__SHIFT 0
#define CSR_W_WSR__CTXTID_M1__MASK 0x7
#define CSR_W_FP_CLR__INDEX 0x101
#define CSR_W_FP_CLR__ZAACC__SHIFT 3
#define CSR_W_FP_CLR__ZAACC__MASK 0x1
#define CSR_W_TAS__INDEX 0x108
#define CSR_UPPER_MASK 0xff

#define TMEM_BYTE_MAX_ADDRESS_WIDTH 21
#define TMEM_ELEMSIZE 0x4000
#define TMEM_REGION0_BASE_ADDR 0x4c000
#define TMEM_REGION1_BASE_ADDR 0x80000
#define TMEM_SIZE 0x9c000

#endif
