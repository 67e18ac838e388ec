/* The operator library. It is built on the rest of the public API and on nothing else. */
#ifndef ABELE_OPS_H
#define ABELE_OPS_H

#include <abele/graph.h>

#endif
