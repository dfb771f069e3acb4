/* The identities of constants: hashes that are the same in every finalization and process. */
#ifndef CORE_IR_IDENTITY_H
#define CORE_IR_IDENTITY_H

#include "ir/graph.h"

/* Folds a word, bytes, text or an attribute into a running hash. */
uint64_t hash_word(uint64_t hash, uint64_t word);
uint64_t hash_bytes(uint64_t hash, const void *data, size_t size);
uint64_t hash_text(uint64_t hash, const char *text);
uint64_t hash_attr(uint64_t hash, const nnc_attr *attr);

/* Of a tensor's type, shape and quantization. */
uint64_t hash_description(uint64_t hash, const nnc_tensor *tensor);

/* Of a node's operator and attributes, and its outputs' descriptions. */
uint64_t hash_operation(const nnc_node *node);

/* Gives a constant that no node computes its identity. Large borrowed ones are not read. */
nnc_status identify_stored(tensor_state *constant, bool borrowed);

#endif
