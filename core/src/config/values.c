/* Parses switches, counts, sizes, choices, core lists and paths. */
#include "config/values.h"

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

#include <nncore/text.h>
#include <nncore/util.h>

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static nnc_status read_switch(const char *text, uint64_t *number) {
    static const char *const words[][2] = {
        {"off", "on"}, {"false", "true"}, {"no", "yes"}, {"0", "1"}};
    for (size_t i = 0; i < NNC_COUNT(words); i++) {
        *number = text_equal_folded(text, words[i][1]);
        if (*number || text_equal_folded(text, words[i][0]))
            return NNC_OK;
    }
    return error_set(NNC_ERROR_CONFIG, "expected on or off");
}

static const char *skip_blanks(const char *text) {
    while (text_is_blank(*text))
        text++;
    return text;
}

static nnc_status read_count(const key_rule *rule, const char *text, uint64_t *number) {
    const uint64_t most = rule->most ? rule->most : INT64_MAX;
    if (rule->least == 0 && text_equal_folded(text, "auto"))
        return NNC_OK;
    if (nnc_read_digits(&text, number) && !*text && *number >= rule->least && *number <= most)
        return NNC_OK;
    return error_set(NNC_ERROR_CONFIG, "expected a whole number from %" PRIu64 " to %" PRIu64,
                     rule->least, most);
}

static nnc_status read_size(const char *text, uint64_t *bytes) {
    if (!nnc_parse_size(text, bytes))
        return error_set(NNC_ERROR_CONFIG, "expected a size such as 65536, 512KiB or 1.5MiB");
    return NNC_OK;
}

static nnc_status read_choice(const key_rule *rule, const char *text, uint64_t *position) {
    const size_t length = strlen(text);
    for (const char *choice = rule->choices; *choice; (*position)++) {
        const size_t choice_length = strcspn(choice, ",");
        if (choice_length == length && memcmp(choice, text, length) == 0)
            return NNC_OK;
        choice += choice_length + strspn(choice + choice_length, ", ");
    }
    return error_set(NNC_ERROR_CONFIG, "expected one of: %s", rule->choices);
}

nnc_status value_number(const key_rule *rule, const char *text, uint64_t *number) {
    *number = 0;
    switch (rule->kind) {
    case VALUE_SWITCH:
        return read_switch(text, number);
    case VALUE_COUNT:
        return read_count(rule, text, number);
    case VALUE_SIZE:
        return read_size(text, number);
    case VALUE_CHOICE:
        return read_choice(rule, text, number);
    default:
        return NNC_OK;
    }
}

nnc_status value_cpus(const char *text, cpu_set_t *cpus) {
    CPU_ZERO(cpus);
    do {
        uint64_t first = 0;
        bool valid = nnc_read_digits(&text, &first);
        uint64_t last = first;
        text = skip_blanks(text);
        if (*text == '-') {
            text = skip_blanks(text + 1);
            valid = valid && nnc_read_digits(&text, &last);
        }
        if (!valid || last < first || last >= CPU_SETSIZE)
            return error_set(NNC_ERROR_CONFIG, "expected core numbers such as 0-3,6");
        for (uint64_t cpu = first; cpu <= last; cpu++)
            CPU_SET(cpu, cpus);
        text += strspn(text, ",; \t");
    } while (*text);
    return NNC_OK;
}

static nnc_status complete_path(nnc_pool *pool, const char *path, const char *folder,
                                const char **full) {
    if (path[0] == '/') {
        *full = path;
    } else if (path[0] == '~' && (path[1] == '/' || !path[1])) {
        const char *home = secure_getenv("HOME");
        if (!home || home[0] != '/')
            return error_set(NNC_ERROR_CONFIG, "no home folder is known for '~'");
        *full = pool_format(pool, "%s%s", home, path + 1);
    } else if (folder) {
        *full = pool_format(pool, "%s/%s", folder, path);
    } else {
        return error_set(NNC_ERROR_CONFIG, "expected an absolute path, since plugins are never "
                                           "looked for from the working directory");
    }
    return *full ? NNC_OK : NNC_ERROR_NO_MEMORY;
}

static nnc_status complete_folders(nnc_pool *pool, char *list, const char *folder,
                                   const char **normal) {
    enum { MOST_FOLDERS = 64 };
    char *rest = NULL;
    size_t count = 0;
    *normal = "";
    for (char *item = strtok_r(list, ":;", &rest); item; item = strtok_r(NULL, ":;", &rest)) {
        const char *full = "";
        item = text_trim(item);
        if (!*item)
            continue;
        if (++count > MOST_FOLDERS)
            return error_set(NNC_ERROR_CONFIG, "expected at most %d folders", MOST_FOLDERS);
        NNC_TRY(complete_path(pool, item, folder, &full));
        if (strstr(full, FOLDER_SEPARATOR))
            return error_set(NNC_ERROR_CONFIG, "a folder's path cannot hold a line break");
        *normal = pool_format(pool, "%s%s%s", *normal, **normal ? FOLDER_SEPARATOR : "", full);
        if (!*normal)
            return NNC_ERROR_NO_MEMORY;
    }
    return NNC_OK;
}

static nnc_status complete_optional_path(nnc_pool *pool, const char *path, const char *folder,
                                         const char **normal) {
    char working[PATH_MAX];
    if (text_equal_folded(path, "none")) {
        *normal = "none";
        return NNC_OK;
    }
    const char *start = folder ? folder : getcwd(working, sizeof working);
    if (!start && path[0] != '/' && path[0] != '~')
        return error_set(NNC_ERROR_CONFIG,
                         "expected an absolute path, since the working directory is gone");
    return complete_path(pool, path, start, normal);
}

nnc_status value_normalize(nnc_pool *pool, const key_rule *rule, const char *text,
                           const char *folder, const char **normal) {
    char *copy = pool_text(pool, text);
    if (!copy)
        return NNC_ERROR_NO_MEMORY;
    *normal = copy = text_trim(copy);
    if (!*copy)
        return NNC_OK;
    if (rule->kind == VALUE_NAME || rule->kind == VALUE_CHOICE)
        text_lower(copy);
    uint64_t number = 0;
    NNC_TRY(value_number(rule, copy, &number));
    switch (rule->kind) {
    case VALUE_SWITCH:
        *normal = number ? "on" : "off";
        return NNC_OK;
    case VALUE_NAME:
        return text_is_name(copy) ? NNC_OK
                                  : error_set(NNC_ERROR_CONFIG,
                                              "expected one name, of letters, digits, '_' and '-'");
    case VALUE_CPUS:
        return value_cpus(copy, &(cpu_set_t){0});
    case VALUE_PATH:
        return complete_optional_path(pool, copy, folder, normal);
    case VALUE_PLUGIN_FILE:
        return complete_path(pool, copy, folder, normal);
    case VALUE_PLUGIN_FOLDERS:
        return complete_folders(pool, copy, folder, normal);
    default:
        return NNC_OK;
    }
}
