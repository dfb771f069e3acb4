#include "exports.h"

#include "support/onnx_text.h"

#include <stdlib.h>

void write_onnx(const char *folder, const char *file, const char *text) {
    const proto model = onnx_from_text(text, NULL);
    scratch_write(scratch_format("%s/%s", folder, file), model.bytes, model.size);
    free(model.bytes);
}

void write_json(const char *folder, const char *file, const char *members) {
    char *text = (char *)scratch_format("{%s}", members);
    for (char *at = text; (at = strchr(at, '\''));)
        *at = '"';
    scratch_text(scratch_format("%s/%s", folder, file), text);
}

const char *write_optimum_export(const char *folder, const char *members) {
    write_onnx(folder, "model.onnx", CONCATENATING_DECODER);
    write_json(folder, "config.json",
               scratch_format("'model_type': 'llama', 'vocab_size': 17%s", members));
    return scratch_path(folder);
}

const char *write_genai_export(const char *folder, const char *members) {
    write_onnx(
        folder, "named.onnx",
        "in input_ids:int64:b,s attention_mask:int64:b,t "
        "past_key_values.0.key:float32:b,2,p,d;"
        "total = ReduceSum attention_mask; zero = Mul input_ids #0; one = Add zero #1;"
        "left = CumSum one #1 reverse=1; position_ids = Sub total left;" KEYS
        "place = Unsqueeze position_ids [1,3]; slots = Expand place [1,2,1,1];"
        "present.0.key = ScatterElements past_key_values.0.key slots new axis=2;" SUM_SHOWN LOGITS
        "out present.0.key logits;");
    write_json(folder, "genai_config.json",
               scratch_format("'search': {'past_present_share_buffer': true}, 'model': {'decoder': "
                              "{'filename': 'named.onnx', 'head_size': 1}, 'vocab_size': 17%s}",
                              members));
    return scratch_path(folder);
}

const char *write_speech_export(const char *folder, const char *members) {
    write_onnx(folder, "encoder_model.onnx",
               "in input_features:float32:b,2,n; hidden = Transpose input_features perm=0,2,1;"
               "out hidden;");
    write_onnx(folder, "decoder_model.onnx",
               "in input_ids:int64:b,s encoder_hidden_states:float32:b,n,2;"
               "logits = Cast input_ids to=1; twice = Mul encoder_hidden_states 2.0;"
               "present.0.encoder.key = Unsqueeze twice [1]; out logits present.0.encoder.key;");
    write_onnx(
        folder, "decoder_with_past_model.onnx",
        "in input_ids:int64:b,1 past_key_values.0.decoder.key:float32:b,2,p,1 "
        "past_key_values.0.encoder.key:float32:b,1,n,2;"
        "position_ids = Shape past_key_values.0.decoder.key start=2 end=3;" KEYS
        "present.0.decoder.key = Concat past_key_values.0.decoder.key new axis=2;"
        "self = ReduceSum present.0.decoder.key keepdims=0;"
        "cross = ReduceSum past_key_values.0.encoder.key keepdims=0; sum = Add self cross;" LOGITS
        "out logits present.0.decoder.key;");
    write_json(folder, "config.json", "'model_type': 'whisper', 'vocab_size': 17");
    write_json(folder, "generation_config.json",
               scratch_format("'decoder_start_token_id': 9%s", members));
    return scratch_path(folder);
}

void extend(sequence *self, const int32_t *tokens, size_t count) {
    memcpy(self->tokens + self->count, tokens, count * sizeof *tokens);
    self->count += count;
}

void predict(sequence *self, size_t count, int offset) {
    for (; count > 0; count--) {
        int64_t sum = offset;
        for (size_t i = 0; i < self->count; i++)
            sum += (int64_t)(i + 1) * (self->tokens[i] + 1) * 3;
        self->tokens[self->count++] = (int32_t)(sum % VOCABULARY);
    }
}

bool holds(const nnc_generator *generator, const sequence *wanted) {
    size_t count = 0;
    const int32_t *tokens = nnc_generator_tokens(generator, &count);
    for (size_t i = 0; i < count && i < wanted->count; i++)
        if (tokens[i] != wanted->tokens[i]) {
            printf("token %zu is %d, not %d\n", i, tokens[i], wanted->tokens[i]);
            return false;
        }
    return count == wanted->count;
}

nnc_status try_open(const char *path, nnc_generator_options options, nnc_generator **generator) {
    nnc_runtime *runtime = NULL;
    REQUIRE_OK(nnc_runtime_create(NULL, &runtime));
    options.struct_size = sizeof options;
    const nnc_status status = nnc_generator_create(runtime, path, &options, generator);
    nnc_runtime_destroy(runtime);
    return status;
}

nnc_generator *open_export(const char *path) {
    nnc_generator *generator = NULL;
    MUST(try_open(path, (nnc_generator_options){0}, &generator));
    return generator;
}

nnc_status ask(nnc_generator *generator, const int32_t *prompt, size_t length,
               nnc_generator_request request) {
    request.struct_size = sizeof request;
    request.prompt = prompt;
    request.prompt_length = length;
    return nnc_generator_run(generator, &request);
}

bool ends_with(nnc_status actual, nnc_status expected, const char *text) {
    const char *message = actual == NNC_OK ? "" : nnc_generator_error();
    if (actual == expected && strstr(message, text))
        return true;
    printf("status %d, expected %d with '%s': %s\n", actual, expected, text, message);
    return false;
}
