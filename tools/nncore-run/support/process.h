/* Facts about this process. */
#ifndef NNCORE_RUN_SUPPORT_PROCESS_H
#define NNCORE_RUN_SUPPORT_PROCESS_H

#include <stdint.h>

uint64_t peak_rss_bytes(void);

#endif
