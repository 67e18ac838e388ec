#include "base/saturation.h"

_Thread_local bool ab_thread_saturates;
