/* Regrouping messages so that words which several tiles need are sent once. */
#ifndef AB_IPU_MULTICAST_H
#define AB_IPU_MULTICAST_H

#include "ipu/exchange.h"

/* An exchange that delivers the same words, in which each message can be one transfer: its receivers are
 * different tiles of one IPU, in ascending order. The result does not depend on the order of the messages. */
ab_exchange ab_exchange_regroup(const ab_ipu_parameters *parameters, const ab_exchange *exchange);

#endif
