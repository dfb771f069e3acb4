/* A model's files, mapped for as long as its graph lives.
 *
 * Another process may rewrite or truncate them at any time. So no run reads them, unless
 * memory.map_files says so, and all else reads them between files_begin_reading() and
 * files_end_reading(). Those keep a truncation from being fatal, and fail if a file that was read
 * is no longer the one that was loaded. One thread reads at a time: the one that loads, or that
 * holds the compiler's lock. */
#ifndef CORE_IR_FILES_H
#define CORE_IR_FILES_H

#include "ir/graph.h"

struct checksum;

/* Sets model->files, maps the model itself, and begins reading it. End the reading even after a
 * failure. The list lives in `pool`. */
nnc_status files_open(model_state *model, nnc_pool *pool, const char *path, const void **data,
                      size_t *size);

/* As nnc_model_source.map_sibling. A file is mapped once, however often it is asked for. */
nnc_status files_map_sibling(model_files *files, const char *relative_path, const void **data,
                             size_t *size);

/* A hash of where the files lay and when they were written, as loaded; zero if the file system's
 * times are too coarse to tell one model from another. */
uint64_t files_stamp(const model_files *files);
/* A hash of the model's absolute path. */
uint64_t files_path_identity(const model_files *files);
/* Of every byte of every file. Only the first call reads them. */
nnc_status files_checksum(model_files *files, struct checksum *sum);
bool files_are_summed(const model_files *files);
/* Spares that reading, given the checksum of files that had the same stamp. */
void files_recall_checksum(model_files *files, const struct checksum *sum);

/* The rest accept NULL. */
void files_close(model_files *files);

/* These nest. The end returns `status` unless a file has changed, in which case nothing that was
 * made of its bytes may be kept. */
void files_begin_reading(model_files *files);
nnc_status files_end_reading(model_files *files, nnc_status status);
bool files_are_being_read(const model_files *files);
/* Between those two: makes the file that holds the address readable, if any does, or all files. */
nnc_status files_admit(model_files *files, const void *address);
nnc_status files_admit_all(model_files *files);

/* Whether the address lies in one of the files. */
bool files_hold(const model_files *files, const void *address);
/* The same, and if so a number that tells which and where. */
bool files_locate(const model_files *files, const void *address, uint64_t *place);

/* Lets the system take the pages of a range back, if it lies in one of the files. */
void files_give_back(const model_files *files, const void *start, size_t size);
/* The same for every page. */
void files_give_back_all(const model_files *files);

#endif
