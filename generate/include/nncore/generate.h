/* Generating tokens with a language or speech model: the library nncore-generate.
 *
 * A generator holds one exported model, one sequence of tokens and that sequence's key-value cache.
 * It is used by one thread at a time. The conventions are those of nncore.h, except that the
 * message of a failure comes from nnc_generator_error(). */
#ifndef NNCORE_GENERATE_H
#define NNCORE_GENERATE_H

#include <nncore/nncore.h>

NNC_BEGIN_DECLS

typedef struct nnc_generator nnc_generator;

/* Why this thread's last failing call of this library failed. */
NNC_API const char *nnc_generator_error(void);

typedef struct nnc_generator_options {
    uint32_t struct_size;
    uint32_t chunk_length; /* the most tokens of a prompt that one run reads; 0: 256 */
    const char *variant;   /* such as "q4", to read model_q4.onnx instead of model.onnx */
} nnc_generator_options;

/* Loads and compiles a folder that optimum or onnxruntime-genai's builder exported. `options` may
 * be NULL. */
NNC_API nnc_status nnc_generator_create(nnc_runtime *runtime, const char *folder,
                                        const nnc_generator_options *options,
                                        nnc_generator **generator);
NNC_API void nnc_generator_destroy(nnc_generator *generator);

/* The most tokens that the model can read; INT64_MAX if the folder states no limit. */
NNC_API int64_t nnc_generator_context_length(const nnc_generator *generator);
/* How the cache is held: "in place" or "growing". */
NNC_API const char *nnc_generator_cache_kind(const nnc_generator *generator);
/* Nonzero if the token is one that ends a turn or a text. */
NNC_API int32_t nnc_generator_is_end(const nnc_generator *generator, int32_t token);

/* The encoder's input as the model declares it; NULL for a decoder alone. */
NNC_API const nnc_tensor *nnc_generator_encoder_input(const nnc_generator *generator);
/* Runs the encoder on `size` bytes of that input's type, with a batch of one, and starts a new
 * sequence. */
NNC_API nnc_status nnc_generator_encode(nnc_generator *generator, const nnc_shape *shape,
                                        const void *data, size_t size);

typedef struct nnc_generator_request {
    uint32_t struct_size;
    int32_t ignore_end;    /* nonzero: go on past the model's end tokens */
    const int32_t *prompt; /* joins the sequence; may be empty, to go on with that */
    size_t prompt_length;
    size_t max_tokens; /* 0: no limit */
    float temperature; /* 0: greedy */
    float top_p;       /* keep the fewest likeliest tokens whose share is this; 0: all */
    uint64_t top_k;    /* before that, keep this many; 0: all */
    uint64_t seed;
    /* Gets each new token, an end token included, and returns zero to stop. May be NULL. */
    int32_t (*on_token)(void *user, int32_t token);
    void *user;
} nnc_generator_request;

/* Appends the prompt to the sequence, and then the tokens that it generates. Fails with
 * NNC_ERROR_LIMIT at the context's end. A request that is refused, such as for a prompt that does
 * not fit, changes nothing; after any other failure the next request goes on from where it was. */
NNC_API nnc_status nnc_generator_run(nnc_generator *generator,
                                     const nnc_generator_request *request);
/* Optional: compiles now for a prompt of this length, so that its first token comes sooner. */
NNC_API nnc_status nnc_generator_prepare(nnc_generator *generator, size_t prompt_length);
/* Empties the sequence. What was encoded stays. */
NNC_API void nnc_generator_reset(nnc_generator *generator);

/* Both may be called from on_token, and are valid until the generator changes. */
NNC_API const int32_t *nnc_generator_tokens(const nnc_generator *generator, size_t *count);
/* The model's scores, from which the last token was chosen; NULL if there are none. */
NNC_API const float *nnc_generator_logits(const nnc_generator *generator, size_t *count);

NNC_END_DECLS
#endif
