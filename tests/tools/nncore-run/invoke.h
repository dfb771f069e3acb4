/* Starting nncore-run, and models to start it on. */
#ifndef TESTS_TOOLS_NNCORE_RUN_INVOKE_H
#define TESTS_TOOLS_NNCORE_RUN_INVOKE_H

#include "support/npy_writer.h"

#include <cjson/cJSON.h>

#define DEMO SOURCE_DIR "/examples/demo/"

typedef struct outcome {
    int status; /* negative for a signal */
    const char *out;
    const char *errors;
} outcome;

/* This build's tool, or the standalone one that NNCORE_STANDALONE_TOOL names. */
const char *tool_path(void);
bool tool_is_standalone(void);

/* In the scratch folder, with no NNCORE_CONFIG. `arguments` ends with NULL. */
outcome invoke(const char *program, const char *ambient_config, const char *const *arguments);
#define RUN(...) invoke(tool_path(), NULL, NNC_LIST(const char *, __VA_ARGS__, NULL))

/* It exited with 0, and its standard output holds the text. */
bool prints(outcome result, const char *text);
/* It exited with `status` and one message on standard error, which holds the text. */
bool refuses(outcome result, int status, const char *text);

/* The standard output of a run that succeeded, which must be JSON. Valid until the next call. */
const cJSON *json_of(outcome result);
/* Follows a path such as "outputs/0/name"; the test ends if it leads nowhere. */
const cJSON *json_at(const cJSON *root, const char *path);

/* Writes an ONNX model whose node i, named `names[i]`, applies `ops[i]` to input `names[i]` + "_in"
 * and makes an output. Every input is float32 of shape ?x2. The lists end with NULL. */
const char *write_model(const char *file, const char *const *ops, const char *const *names);
/* Writes one in the text form of onnx_text.h. */
const char *write_model_text(const char *file, const char *text);
#define WORDS(...) NNC_LIST(const char *, __VA_ARGS__, NULL)

#endif
