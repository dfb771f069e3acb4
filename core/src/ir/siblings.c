/* A file must lie below the model's folder once every link and `..` is resolved. There is one
 * exception, for stores such as Hugging Face's cache, where each file of a folder is a link into
 * one folder of blobs: a link in the model's folder may lead to a file right beside the one that
 * the model's own link leads to. The model cannot name such a file by itself. */
#include "ir/siblings.h"

#include "base/error.h"
#include "base/files.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With the last slash, if there is one. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

static bool is_within(const char *path, const char *folder) {
    const size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

static bool are_side_by_side(const char *a, const char *b) {
    return folder_length(a) == folder_length(b) && memcmp(a, b, (size_t)folder_length(a)) == 0;
}

/* Whether the path's last step starts within `folder`. Cuts that step off. */
static bool is_entry_of(char *path, const char *folder) {
    char parent[PATH_MAX];
    path[folder_length(path)] = '\0';
    return realpath(path, parent) && is_within(parent, folder);
}

nnc_status sibling_resolve(const char *model, const char *real_model, const char *relative_path,
                           char resolved[PATH_MAX]) {
    char path[PATH_MAX];
    char folder[PATH_MAX];
    snprintf(path, sizeof path, "%.*s.", folder_length(model), model);
    if (!realpath(path, folder))
        return system_error("find the model's folder");
    if (relative_path[0] != '/' && strncmp(relative_path, "../", strlen("../")) != 0) {
        if (snprintf(path, sizeof path, "%s/%s", folder, relative_path) >= (int)sizeof path)
            return error_set(NNC_ERROR_MODEL, "the path is too long");
        if (!realpath(path, resolved))
            return system_error("open the file");
        if (is_within(resolved, folder) ||
            (are_side_by_side(resolved, real_model) && is_entry_of(path, folder)))
            return NNC_OK;
    }
    return error_set(NNC_ERROR_MODEL, "the path leaves the model's folder");
}
