/* Small exported folders, whose tokens can be predicted exactly.
 *
 * Each model's keys are (token + 1) * (position + 1), in two heads, the second doubled. The next
 * token is the sum of all the keys that the mask shows, modulo VOCABULARY. So a key that is lost,
 * misplaced, repeated or wrongly masked changes the tokens. */
#ifndef TESTS_GENERATE_EXPORTS_H
#define TESTS_GENERATE_EXPORTS_H

#include "support/scratch.h"

#include <nncore/generate.h>

enum { VOCABULARY = 17, MOST_TOKENS = 4096 };

/* Pieces of models' text. A decoder is its inputs, KEYS, a way to append them, then LOGITS. */
#define DECODER_INPUTS                                                                             \
    "in input_ids:int64:b,s attention_mask:int64:b,t position_ids:int64:b,s "                      \
    "past_key_values.0.key:float32:b,2,p,1;"
#define KEYS                                                                                       \
    "a = Add input_ids #1; q = Add position_ids #1; m = Mul a q; wide = Unsqueeze m [1,3];"        \
    "heads = Reshape [1,2] [1,2,1,1]; both = Mul wide heads; new = Cast both to=1;"
#define CONCATENATE "present.0.key = Concat past_key_values.0.key new axis=2;"
#define SUM_SHOWN                                                                                  \
    "mask = Cast attention_mask to=1; shown = Unsqueeze mask [1,3];"                               \
    "seen = Mul present.0.key shown; sum = ReduceSum seen keepdims=0;"
#define LOGITS                                                                                     \
    "own = ReduceSum new [1] keepdims=0; later = CumSum own #1 exclusive=1 reverse=1;"             \
    "rows = Sub sum later; best = Mod rows 17.0 fmod=1; all = Range 0.0 17.0 1.0;"                 \
    "off = Sub all best; far = Abs off; logits = Neg far;"
#define CONCATENATING_DECODER                                                                      \
    DECODER_INPUTS KEYS CONCATENATE SUM_SHOWN LOGITS "out logits present.0.key;"

void write_onnx(const char *folder, const char *file, const char *text);
/* `members` go between the braces, and have apostrophes for quotes. */
void write_json(const char *folder, const char *file, const char *members);

/* Each returns the folder's path. `members` are added to its JSON. */
const char *write_optimum_export(const char *folder, const char *members);
const char *write_genai_export(const char *folder, const char *members);
/* Like Whisper's. The sum of the 1x2xN features, times 2, joins the sum of the keys. */
const char *write_speech_export(const char *folder, const char *members);

typedef struct sequence {
    int32_t tokens[MOST_TOKENS];
    size_t count;
} sequence;

void extend(sequence *self, const int32_t *tokens, size_t count);
#define TOKENS(...) NNC_LIST(int32_t, __VA_ARGS__), NNC_LIST_COUNT(int32_t, __VA_ARGS__)
/* Adds the tokens that the models give, with `offset` added to their sum. */
void predict(sequence *self, size_t count, int offset);
bool holds(const nnc_generator *generator, const sequence *wanted);

/* With a runtime of its own. The outcome's message is nnc_generator_error(). */
nnc_status try_open(const char *path, nnc_generator_options options, nnc_generator **generator);
nnc_generator *open_export(const char *path);
/* `request` needs no struct_size or prompt. */
nnc_status ask(nnc_generator *generator, const int32_t *prompt, size_t length,
               nnc_generator_request request);
#define AT_MOST(count) ((nnc_generator_request){.max_tokens = (count)})

/* Prints the message unless the status is the one expected and the message contains `text`. */
bool ends_with(nnc_status actual, nnc_status expected, const char *text);
#define MUST(call) REQUIRE(ends_with(call, NNC_OK, ""))

#endif
