/* The public calls, and the decoding loop. */
#include "encoder.h"
#include "sampler.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { DEFAULT_CHUNK_LENGTH = 256 };

struct nnc_generator {
    folder export;
    decoder decoder;
    encoder encoder;
    sampler sampler;
    token_list sequence; /* the cache holds all but its last tokens */
    size_t sequence_capacity;
    bool is_encoded;
    bool has_generated;
};

/* Copies as much of a struct that starts with its size as both sides know. */
static nnc_status copy_sized(void *to, size_t size, const void *from, const char *what) {
    uint32_t given = 0;
    if (from)
        memcpy(&given, from, sizeof given);
    if (given < sizeof given)
        return fail(NNC_ERROR_ARGUMENT, "expected %s, with struct_size set", what);
    memcpy(to, from, given < size ? given : size);
    return NNC_OK;
}

static nnc_status fail_on_null(const char *call) {
    fail(NNC_ERROR_ARGUMENT, "%s() was given NULL", call);
    return NNC_ERROR_ARGUMENT;
}

/* ---- Loading ---- */

/* An encoder whose input has an open length is compiled when it gets one. */
static nnc_status compile(nnc_generator *self) {
    if (self->export.encoder_path) {
        nnc_shape shape = self->encoder.declared.shape;
        size_t size = 0;
        shape.dims[0] = 1;
        if (shape.rank < 2 || !nnc_checked_bytes(self->encoder.declared.type, &shape, &size))
            return NNC_OK;
        NNC_TRY(encoder_run(&self->encoder, &shape, NULL));
    }
    return decoder_prepare(&self->decoder, 1);
}

static nnc_status load(nnc_generator *self, nnc_runtime *runtime, const char *path,
                       const nnc_generator_options *given) {
    nnc_generator_options options = {0};
    if (given)
        NNC_TRY(copy_sized(&options, sizeof options, given, "options"));
    NNC_TRY(folder_read(&self->export, path, options.variant));
    NNC_TRY(decoder_load(&self->decoder, runtime, &self->export,
                         options.chunk_length ? options.chunk_length : DEFAULT_CHUNK_LENGTH));
    if (self->export.encoder_path)
        NNC_TRY(encoder_load(&self->encoder, runtime, &self->export, &self->decoder));
    return compile(self);
}

nnc_status nnc_generator_create(nnc_runtime *runtime, const char *path,
                                const nnc_generator_options *options, nnc_generator **generator) {
    if (generator)
        *generator = NULL;
    if (!runtime || !path || !generator)
        return fail_on_null(__func__);
    nnc_generator *self = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory();
    const nnc_status status = load(self, runtime, path, options);
    if (status == NNC_OK)
        *generator = self;
    else
        nnc_generator_destroy(self);
    return status;
}

void nnc_generator_destroy(nnc_generator *generator) {
    if (!generator)
        return;
    decoder_release(&generator->decoder);
    encoder_release(&generator->encoder);
    sampler_release(&generator->sampler);
    folder_release(&generator->export);
    free(generator->sequence.items);
    free(generator);
}

/* ---- Questions ---- */

int64_t nnc_generator_context_length(const nnc_generator *generator) {
    return generator ? generator->export.context_length : 0;
}

const char *nnc_generator_cache_kind(const nnc_generator *generator) {
    return generator ? generator->decoder.kind->name : NULL;
}

int32_t nnc_generator_is_end(const nnc_generator *generator, int32_t token) {
    for (size_t i = 0; generator && i < generator->export.ends.count; i++)
        if (generator->export.ends.items[i] == token)
            return 1;
    return 0;
}

const nnc_tensor *nnc_generator_encoder_input(const nnc_generator *generator) {
    return generator && generator->export.encoder_path ? &generator->encoder.declared : NULL;
}

const int32_t *nnc_generator_tokens(const nnc_generator *generator, size_t *count) {
    if (count)
        *count = generator ? generator->sequence.count : 0;
    return generator ? generator->sequence.items : NULL;
}

const float *nnc_generator_logits(const nnc_generator *generator, size_t *count) {
    const float *logits = generator ? generator->decoder.logits : NULL;
    if (count)
        *count = logits ? generator->decoder.logit_count : 0;
    return logits;
}

/* ---- Starting a sequence ---- */

void nnc_generator_reset(nnc_generator *generator) {
    if (!generator)
        return;
    decoder_reset(&generator->decoder);
    generator->sequence.count = 0;
    generator->has_generated = false;
}

nnc_status nnc_generator_encode(nnc_generator *generator, const nnc_shape *shape, const void *data,
                                size_t size) {
    if (!generator || !shape || !data)
        return fail_on_null(__func__);
    const nnc_tensor *input = nnc_generator_encoder_input(generator);
    size_t needed = 0;
    if (!input)
        return fail(NNC_ERROR_STATE, "the model has no encoder");
    if (!nnc_checked_bytes(input->type, shape, &needed) || shape->rank < 2 || shape->dims[0] != 1)
        return fail(NNC_ERROR_ARGUMENT, "input '%s' needs a whole shape, with a batch of 1",
                    input->name);
    if (size != needed)
        return fail(NNC_ERROR_ARGUMENT, "input '%s' of that shape takes %zu bytes of %s, not %zu",
                    input->name, needed, nnc_type_name(input->type), size);
    nnc_generator_reset(generator);
    const nnc_status status = encoder_run(&generator->encoder, shape, data);
    generator->is_encoded = status == NNC_OK;
    return status;
}

/* ---- Generating ---- */

/* Whether the model could read the sequence with `more` tokens. */
static nnc_status check_can_read(const nnc_generator *self, size_t more) {
    const uint64_t limit = (uint64_t)self->export.context_length;
    const size_t length = self->sequence.count;
    if (self->export.encoder_path && !self->is_encoded)
        return fail(NNC_ERROR_STATE,
                    "the model has an encoder, which must be given its input first");
    if (length > limit)
        return fail(NNC_ERROR_LIMIT,
                    "the context is full: the model reads at most %" PRIu64 " tokens", limit);
    if (more > limit - length)
        return fail(NNC_ERROR_LIMIT,
                    "a prompt of %zu tokens does not fit: the context has room for %" PRIu64
                    " of its %" PRIu64,
                    more, limit - length, limit);
    return NNC_OK;
}

static nnc_status check_request(const nnc_generator *self, const nnc_generator_request *request) {
    const int64_t vocabulary = self->decoder.vocabulary > 0 ? self->decoder.vocabulary : INT32_MAX;
    if (!isfinite(request->temperature) || request->temperature < 0)
        return fail(NNC_ERROR_ARGUMENT, "the temperature must be a number of zero or more");
    if (!(request->top_p >= 0 && request->top_p <= 1))
        return fail(NNC_ERROR_ARGUMENT, "top_p must be from 0 to 1");
    NNC_TRY(check_can_read(self, request->prompt_length));
    if (!request->prompt_length && !self->sequence.count && !self->export.start_count)
        return fail(NNC_ERROR_ARGUMENT, "a sequence must start with a prompt");
    for (size_t i = 0; i < request->prompt_length; i++)
        if (request->prompt[i] < 0 || request->prompt[i] >= vocabulary)
            return fail(NNC_ERROR_ARGUMENT,
                        "the prompt has token %d, but the model's run from 0 to %" PRId64,
                        request->prompt[i], vocabulary - 1);
    return NNC_OK;
}

static nnc_status append(nnc_generator *self, const int32_t *tokens, size_t count) {
    token_list *sequence = &self->sequence;
    if (count > self->sequence_capacity - sequence->count) {
        const size_t capacity = 2 * sequence->count + count;
        int32_t *larger = calloc(capacity, sizeof *larger); /* `tokens` may be in the old memory */
        if (!larger)
            return fail_no_memory();
        if (sequence->count)
            memcpy(larger, sequence->items, sequence->count * sizeof *larger);
        memcpy(larger + sequence->count, tokens, count * sizeof *larger);
        free(sequence->items);
        sequence->items = larger;
        self->sequence_capacity = capacity;
    } else if (count) {
        memmove(sequence->items + sequence->count, tokens, count * sizeof *tokens);
    }
    sequence->count += count;
    return NNC_OK;
}

/* Runs the model to the sequence's end, and gives the sampler its scores. */
static nnc_status score(nnc_generator *self) {
    decoder *model = &self->decoder;
    NNC_TRY(check_can_read(self, 0));
    if (model->cache.length == (int64_t)self->sequence.count && !model->logits)
        decoder_reset(model); /* a failed request left no token, and its scores are gone */
    NNC_TRY(decoder_read(model, self->sequence.items, (int64_t)self->sequence.count));
    return sampler_begin(&self->sampler, model->logits, model->logit_count);
}

/* Adds the tokens that the model's sequences start with, from where the prompt ended. */
static nnc_status complete_start(nnc_generator *self) {
    while (self->sequence.count < self->export.start_count) {
        int32_t token = self->export.start[self->sequence.count];
        if (token == NO_TOKEN) {
            NNC_TRY(score(self));
            sampler_restrict(&self->sampler, self->decoder.logits, &self->export.languages);
            NNC_TRY(sampler_choose(&self->sampler, &(nnc_generator_request){0}, 0, &token));
        }
        NNC_TRY(append(self, &token, 1));
    }
    return NNC_OK;
}

static nnc_status generate_one(nnc_generator *self, const nnc_generator_request *request,
                               int32_t *token) {
    NNC_TRY(score(self));
    sampler_exclude(&self->sampler, &self->export.suppressed);
    if (!self->has_generated)
        sampler_exclude(&self->sampler, &self->export.suppressed_first);
    NNC_TRY(sampler_choose(&self->sampler, request, self->sequence.count, token));
    NNC_TRY(append(self, token, 1));
    self->has_generated = true;
    return NNC_OK;
}

nnc_status nnc_generator_run(nnc_generator *generator, const nnc_generator_request *request) {
    nnc_generator_request own = {0};
    NNC_TRY(copy_sized(&own, sizeof own, request, "a request"));
    if (!generator || (own.prompt_length && !own.prompt))
        return fail_on_null(__func__);
    NNC_TRY(check_request(generator, &own));
    NNC_TRY(append(generator, own.prompt, own.prompt_length));
    NNC_TRY(complete_start(generator));
    for (size_t count = 0; !own.max_tokens || count < own.max_tokens; count++) {
        int32_t token = NO_TOKEN;
        NNC_TRY(generate_one(generator, &own, &token));
        if (own.on_token && !own.on_token(own.user, token))
            break;
        if (!own.ignore_end && nnc_generator_is_end(generator, token))
            break;
    }
    return NNC_OK;
}

nnc_status nnc_generator_prepare(nnc_generator *generator, size_t prompt_length) {
    if (!generator)
        return fail_on_null(__func__);
    NNC_TRY(check_can_read(generator, prompt_length));
    const int64_t length = (int64_t)(generator->sequence.count + prompt_length);
    return length > generator->decoder.cache.length ? decoder_prepare(&generator->decoder, length)
                                                    : NNC_OK;
}
