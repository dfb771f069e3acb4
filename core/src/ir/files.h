/* A model's files, mapped for as long as its graph lives. */
#ifndef CORE_IR_FILES_H
#define CORE_IR_FILES_H

#include "ir/graph.h"

/* Maps the model itself and sets model->files. The list lives in `pool`. */
nnc_status files_open(model_state *model, nnc_pool *pool, const char *path, const void **data,
                      size_t *size);

/* As nnc_model_source.map_sibling. A file is mapped once, however often it is asked for. */
nnc_status files_map_sibling(model_files *files, const char *relative_path, const void **data,
                             size_t *size);

/* The rest accept NULL. */
void files_close(model_files *files);

/* Whether the address lies in one of the files, and if so a number that tells which and where. */
bool files_locate(const model_files *files, const void *address, uint64_t *place);

/* Lets the system take the pages of a range back, if it lies in one of the files. */
void files_give_back(const model_files *files, const void *start, size_t size);
/* The same for every page. */
void files_give_back_all(const model_files *files);

#endif
