/* Runtimes made of the fixture plugins alone. */
#ifndef TESTS_CORE_PLUGINS_CAST_H
#define TESTS_CORE_PLUGINS_CAST_H

#include "host/runtime.h"
#include "support/scratch.h"
#include "support/trial.h"

#define FIXTURE(name) BUILD_DIR "/tests/plugins/" name ".so"

/* What the last runtime from start_with() has logged, each line ended by '\n'. */
extern const char *logged;

/* `ini` is the text of a settings file in the scratch folder. */
nnc_status start_with(const char *ini, nnc_runtime **runtime);

#endif
