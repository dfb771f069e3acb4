/* The calls through which backends compile, as nnc_host.program. */
#ifndef CORE_FINALIZE_SCHEDULE_PROGRAM_H
#define CORE_FINALIZE_SCHEDULE_PROGRAM_H

#include <nncore/backend.h>

extern const nnc_program_api program_api;

#endif
