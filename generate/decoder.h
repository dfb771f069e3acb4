/* A decoder with its cache: tokens in, and the logits of the next one out. */
#ifndef GENERATE_DECODER_H
#define GENERATE_DECODER_H

#include "cache.h"
#include "folder.h"

typedef struct decoder {
    network net;
    cache cache;
    const cache_kind *kind;
    int64_t chunk_length;
    int64_t encoded_length;
    int64_t vocabulary;  /* NNC_UNKNOWN if neither the model nor the folder states it */
    const float *logits; /* for the token after those read; NULL if there are none */
    size_t logit_count;
} decoder;

/* Borrows the folder. Release the decoder whatever the outcome. */
nnc_status decoder_load(decoder *self, nnc_runtime *runtime, const folder *export,
                        int64_t chunk_length);
void decoder_release(decoder *self);

/* Compiles as much as it can for reading on to `length` tokens. */
nnc_status decoder_prepare(decoder *self, int64_t length);
/* Reads those of the sequence's tokens that the cache lacks. */
nnc_status decoder_read(decoder *self, const int32_t *sequence, int64_t length);
void decoder_reset(decoder *self);

#endif
