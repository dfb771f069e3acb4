#include "folder.h"

#include <json-c/json.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The folder's JSON files; NULL for one that it lacks. */
typedef struct documents {
    json_object *generation;
    json_object *genai;
    json_object *config;
    json_object *sources[4]; /* where a key is looked for, in order */
} documents;

/* ---- JSON ---- */

static nnc_status parse_file(int file, json_object **document) {
    static const char mark[] = "\xef\xbb\xbf";
    char start[sizeof mark] = "";
    if (read(file, start, sizeof mark - 1) < 0)
        return fail(NNC_ERROR_IO, "cannot read: %s", strerror(errno));
    if (strcmp(start, mark) != 0)
        lseek(file, 0, SEEK_SET);
    *document = json_object_from_fd(file);
    return json_object_is_type(*document, json_type_object)
               ? NNC_OK
               : fail(NNC_ERROR_MODEL, "it is not a well-formed JSON object in UTF-8");
}

static nnc_status read_document(const char *path, const char *name, json_object **document) {
    char *file_path = NULL;
    if (asprintf(&file_path, "%s/%s", path, name) < 0)
        return fail_no_memory();
    nnc_status status = NNC_OK;
    const int file = open(file_path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        status = parse_file(file, document);
        close(file);
    } else if (errno != ENOENT) {
        status = fail(NNC_ERROR_IO, "cannot open: %s", strerror(errno));
    }
    free(file_path);
    return explain(status, name);
}

/* NULL if `object` is not one, or the member is missing or null. */
static json_object *member(const json_object *object, const char *key) {
    return json_object_object_get(object, key);
}

static json_object *find(const documents *files, const char *key) {
    json_object *value = NULL;
    for (size_t i = 0; i < NNC_COUNT(files->sources) && !value; i++)
        value = member(files->sources[i], key);
    return value;
}

static json_object *genai_decoder(const documents *files) {
    return member(member(files->genai, "model"), "decoder");
}

static nnc_status to_int32(const json_object *value, const char *key, int32_t least,
                           int32_t *result) {
    const int64_t number = json_object_get_int64(value);
    if (!json_object_is_type(value, json_type_int) || number < least || number > INT32_MAX)
        return fail(NNC_ERROR_MODEL, "'%s' must hold whole numbers from %d to %d", key, least,
                    INT32_MAX);
    *result = (int32_t)number;
    return NNC_OK;
}

/* Leaves `size` alone if there is no value. */
static nnc_status to_size(const json_object *value, const char *key, int64_t *size) {
    int32_t number = 0;
    if (value) {
        NNC_TRY(to_int32(value, key, 1, &number));
        *size = number;
    }
    return NNC_OK;
}

/* One token, an array of them, or an object's values. */
static nnc_status read_tokens(const documents *files, const char *key, token_list *list) {
    json_object *value = find(files, key);
    const json_type type = json_object_get_type(value);
    const size_t count = type == json_type_array    ? json_object_array_length(value)
                         : type == json_type_object ? (size_t)json_object_object_length(value)
                                                    : value != NULL;
    list->items = calloc(count + 1, sizeof *list->items);
    if (!list->items)
        return fail_no_memory();
    struct json_object_iterator next =
        type == json_type_object ? json_object_iter_begin(value) : json_object_iter_init_default();
    for (; list->count < count; list->count++) {
        const json_object *item =
            type == json_type_array ? json_object_array_get_idx(value, list->count) : value;
        if (type == json_type_object) {
            item = json_object_iter_peek_value(&next);
            json_object_iter_next(&next);
        }
        NNC_TRY(to_int32(item, key, 0, &list->items[list->count]));
    }
    return NNC_OK;
}

/* ---- Facts ---- */

static nnc_status append_start(folder *self, const json_object *value, const char *key) {
    int32_t token = NO_TOKEN;
    if (value || !self->languages.count)
        NNC_TRY(to_int32(value, key, 0, &token));
    if (self->start_count == MOST_START_TOKENS)
        return fail(NNC_ERROR_UNSUPPORTED, "'%s' forces more than %d tokens", key,
                    MOST_START_TOKENS);
    self->start[self->start_count++] = token;
    return NNC_OK;
}

/* For a key that may be missing, or repeat the last of forced_decoder_ids. */
static nnc_status append_stated(folder *self, const json_object *value, const char *key) {
    const size_t count = self->start_count;
    if (!value || (count > 1 && self->start[count - 1] == json_object_get_int(value)))
        return NNC_OK;
    return append_start(self, value, key);
}

static nnc_status append_forced(folder *self, const json_object *pairs, const char *key) {
    const bool is_array = json_object_is_type(pairs, json_type_array);
    for (size_t i = 0; !is_array || i < json_object_array_length(pairs); i++) {
        const json_object *pair = is_array ? json_object_array_get_idx(pairs, i) : NULL;
        if (!json_object_is_type(pair, json_type_array) ||
            json_object_get_int64(json_object_array_get_idx(pair, 0)) != (int64_t)i + 1)
            return fail(NNC_ERROR_MODEL, "'%s' must hold [position, token] for 1, 2 and so on",
                        key);
        NNC_TRY(append_start(self, json_object_array_get_idx(pair, 1), key));
    }
    return NNC_OK;
}

/* Whisper's is the start token, a language and a task if it has several, and "no timestamps". */
static nnc_status read_start(folder *self, const documents *files) {
    static const char start[] = "decoder_start_token_id";
    static const char forced[] = "forced_decoder_ids";
    static const char forced_first[] = "forced_bos_token_id";
    static const char no_timestamps[] = "no_timestamps_token_id";
    if (!find(files, start))
        return NNC_OK;
    NNC_TRY(append_start(self, find(files, start), start));
    const json_object *pairs =
        member(files->generation ? files->generation : files->config, forced);
    if (pairs) {
        NNC_TRY(append_forced(self, pairs, forced));
    } else if (self->languages.count) {
        NNC_TRY(append_start(self, NULL, "lang_to_id"));
        NNC_TRY(append_stated(self, member(find(files, "task_to_id"), "transcribe"), "task_to_id"));
    } else {
        NNC_TRY(append_stated(self, find(files, forced_first), forced_first));
    }
    return append_stated(self, find(files, no_timestamps), no_timestamps);
}

/* Phi-3's long-context versions. Their genai exports do not state the length, which is always one.
 */
static nnc_status read_short_length(folder *self, const documents *files) {
    static const char key[] = "original_max_position_embeddings";
    enum { PHI3_SHORT_LENGTH = 4096 };
    const char *type = json_object_get_string(member(member(files->genai, "model"), "type"));
    if (type && (strcmp(type, "phi3") == 0 || strcmp(type, "phimoe") == 0))
        self->short_length = PHI3_SHORT_LENGTH;
    if (member(find(files, "rope_scaling"), "long_factor"))
        NNC_TRY(to_size(find(files, key), key, &self->short_length));
    if (self->short_length >= self->context_length)
        self->short_length = 0;
    return NNC_OK;
}

static nnc_status read_facts(folder *self, const documents *files) {
    static const char *const length_keys[] = {"max_seq_len", "n_positions",
                                              "max_position_embeddings", "max_target_positions",
                                              "context_length"}; /* the last one stated counts */
    for (size_t i = 0; i < NNC_COUNT(length_keys); i++)
        NNC_TRY(to_size(find(files, length_keys[i]), length_keys[i], &self->context_length));
    NNC_TRY(to_size(find(files, "vocab_size"), "vocab_size", &self->vocabulary));
    NNC_TRY(to_size(find(files, "head_dim"), "head_dim", &self->head_size));
    NNC_TRY(to_size(member(genai_decoder(files), "head_size"), "head_size", &self->head_size));
    self->appends_in_place = json_object_get_boolean(
        member(member(files->genai, "search"), "past_present_share_buffer"));
    NNC_TRY(read_short_length(self, files));
    NNC_TRY(read_tokens(files, "eos_token_id", &self->ends));
    NNC_TRY(read_tokens(files, "suppress_tokens", &self->suppressed));
    NNC_TRY(read_tokens(files, "begin_suppress_tokens", &self->suppressed_first));
    NNC_TRY(read_tokens(files, "lang_to_id", &self->languages));
    return self->encoder_path ? read_start(self, files) : NNC_OK;
}

/* ---- Models' files ---- */

/* Looks in the folder, then in its onnx/, unless `found` is set already. */
static nnc_status find_model(const char *path, const char *stem, const char *variant,
                             char **found) {
    static const char *const places[] = {"", "onnx/"};
    for (size_t i = 0; i < NNC_COUNT(places) && !*found; i++) {
        char *candidate = NULL;
        if (asprintf(&candidate, "%s/%s%s%s%s.onnx", path, places[i], stem, *variant ? "_" : "",
                     variant) < 0)
            return fail_no_memory();
        if (access(candidate, F_OK) == 0)
            *found = candidate;
        else
            free(candidate);
    }
    return NNC_OK;
}

static nnc_status find_models(folder *self, const documents *files, const char *path,
                              const char *variant) {
    const char *named = json_object_get_string(member(genai_decoder(files), "filename"));
    if (named && !*variant) {
        char *joined = NULL;
        if (asprintf(&joined, "%s/%s", path, named) < 0)
            return fail_no_memory();
        self->decoder_path = joined;
    }
    NNC_TRY(find_model(path, "model", variant, &self->decoder_path));
    if (self->decoder_path)
        return NNC_OK;
    self->reads_one_token = true;
    NNC_TRY(find_model(path, "encoder_model", variant, &self->encoder_path));
    NNC_TRY(find_model(path, "decoder_with_past_model", variant, &self->decoder_path));
    NNC_TRY(find_model(path, "decoder_model_merged", variant, &self->decoder_path));
    NNC_TRY(find_model(path, "decoder_model", variant, &self->cross_path));
    NNC_TRY(find_model(path, "decoder_model_merged", variant, &self->cross_path));
    if (self->decoder_path)
        return NNC_OK;
    const char *joint = *variant ? "_" : "";
    return fail(NNC_ERROR_IO,
                "there is no model%s%s.onnx, decoder_with_past_model%s%s.onnx or "
                "decoder_model_merged%s%s.onnx",
                joint, variant, joint, variant, joint, variant);
}

static nnc_status read_all(folder *self, documents *files, const char *path, const char *variant) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return fail(NNC_ERROR_IO, "cannot open: %s", strerror(errno));
    if (!S_ISDIR(facts.st_mode))
        return fail(NNC_ERROR_IO, "it is a file; give the folder that holds the export");
    NNC_TRY(read_document(path, "generation_config.json", &files->generation));
    NNC_TRY(read_document(path, "genai_config.json", &files->genai));
    NNC_TRY(read_document(path, "config.json", &files->config));
    if (!files->genai && !files->config)
        return fail(NNC_ERROR_IO, "there is no config.json or genai_config.json");
    files->sources[0] = member(files->genai, "model");
    files->sources[1] = files->generation;
    files->sources[2] = files->config;
    files->sources[3] = member(files->config, "text_config");
    NNC_TRY(find_models(self, files, path, variant));
    return read_facts(self, files);
}

nnc_status folder_read(folder *self, const char *path, const char *variant) {
    *self =
        (folder){.context_length = INT64_MAX, .vocabulary = NNC_UNKNOWN, .head_size = NNC_UNKNOWN};
    documents files = {0};
    const nnc_status status = read_all(self, &files, path, variant ? variant : "");
    json_object_put(files.generation);
    json_object_put(files.genai);
    json_object_put(files.config);
    return explain(status, path);
}

void folder_release(folder *self) {
    free(self->decoder_path);
    free(self->encoder_path);
    free(self->cross_path);
    free(self->ends.items);
    free(self->suppressed.items);
    free(self->suppressed_first.items);
    free(self->languages.items);
}
