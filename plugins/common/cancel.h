/* Asks whether a run has been cancelled, of a host of any version. */
#ifndef COMMON_CANCEL_H
#define COMMON_CANCEL_H

#include <nncore/plugin.h>

#include <stdbool.h>

static inline bool is_cancelled(const nnc_host *host) {
    return NNC_HAS_FIELD(host, nnc_host, cancelled) && host->cancelled();
}

#endif
