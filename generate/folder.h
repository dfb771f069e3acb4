/* What an exported folder holds: the models' files, and the facts in its JSON files. */
#ifndef GENERATE_FOLDER_H
#define GENERATE_FOLDER_H

#include "failure.h"

enum { NO_TOKEN = -1, MOST_START_TOKENS = 16 };

typedef struct token_list {
    int32_t *items;
    size_t count;
} token_list;

typedef struct folder {
    char *decoder_path;
    char *encoder_path;    /* NULL for a decoder alone */
    char *cross_path;      /* the decoder that computes cross-attention's keys and values */
    bool reads_one_token;  /* the decoder was traced for single tokens, so may lack a causal mask */
    bool appends_in_place; /* a present may have its past's shape */
    int64_t short_length;  /* past which the model rotates all its keys by other angles; or zero */
    int64_t context_length;
    int64_t vocabulary; /* this and the next are NNC_UNKNOWN if not stated */
    int64_t head_size;

    token_list ends;
    token_list suppressed;
    token_list suppressed_first; /* for the first token that is generated */
    token_list languages;
    /* What an encoder-decoder's sequence starts with. At NO_TOKEN the model picks a language. */
    int32_t start[MOST_START_TOKENS];
    size_t start_count;
} folder;

/* Release the folder whatever the outcome. `variant` may be NULL. */
nnc_status folder_read(folder *self, const char *path, const char *variant);
void folder_release(folder *self);

#endif
