/* Abele: an open compiler and runtime for tile-graph programs.
 *
 * Describe a machine (target.h), put tensors and vertices on its tiles (graph.h, tensor.h, codelet.h), say
 * what happens in which order (program.h), compile that (executable.h) and run it (engine.h).
 * error.h explains how every call reports failure.
 *
 * Threads: one graph, with its tensors and programs, or one engine is used by one thread at a time.
 * Different graphs and engines are independent, and an executable may be shared freely. */
#ifndef ABELE_H
#define ABELE_H

#include <abele/codelet.h>
#include <abele/common.h>
#include <abele/engine.h>
#include <abele/error.h>
#include <abele/executable.h>
#include <abele/float_mode.h>
#include <abele/graph.h>
#include <abele/grid.h>
#include <abele/inspect.h>
#include <abele/instances.h>
#include <abele/io_tiles.h>
#include <abele/kernel.h>
#include <abele/npy.h>
#include <abele/ops.h>
#include <abele/profile.h>
#include <abele/program.h>
#include <abele/quarter.h>
#include <abele/system.h>
#include <abele/target.h>
#include <abele/tensor.h>
#include <abele/type.h>

#endif
