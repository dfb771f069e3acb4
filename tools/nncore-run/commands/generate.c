/* nncore-run generate FOLDER */
#include "commands/commands.h"
#include "data/array.h"
#include "support/allocate.h"
#include "support/clock.h"
#include "support/files.h"
#include "support/json.h"
#include "support/process.h"
#include "support/text.h"

#include <nncore/generate.h>
#include <nncore/inventory.h>

#include <math.h>
#include <stdlib.h>

typedef struct generation {
    nnc_generator *generator;
    int32_t *prompt;
    size_t prompt_length;
    float temperature;
    bool prints_tokens;
    size_t count;
    double load_ms;
    double compile_ms;
    double encode_ms;
    uint64_t start_ns;
    uint64_t first_token_ns;
    uint64_t last_token_ns;
} generation;

static nnc_status from_generator(nnc_status status) {
    return status == NNC_OK ? status : fail("%s", nnc_generator_error());
}

/* Numbers with commas or spaces between them, and in brackets as JSON has them or not. */
static nnc_status parse_prompt(const char *text, generation *job) {
    static const char separators[] = ", \t\r\n[]";
    job->prompt = allocate(strlen(text) + 1, sizeof *job->prompt);
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        char *end = NULL;
        const long long token = strtoll(text, &end, 10);
        if (end == text || !strchr(separators, *end) || token < 0 || token > INT32_MAX)
            return fail_usage("--prompt-tokens: expected token ids such as 1,2,3, not '%.*s'",
                              (int)strcspn(text, separators), text);
        job->prompt[job->prompt_length++] = (int32_t)token;
        text = end;
    }
    return NNC_OK;
}

static nnc_status parse_temperature(const generate_options *given, generation *job) {
    const char *fallback = given->top_k || given->top_p > 0 ? "1" : "0";
    const char *text = given->temperature ? given->temperature : fallback;
    char *end = NULL;
    job->temperature = strtof(text, &end);
    if (*end || !isfinite(job->temperature) || job->temperature < 0)
        return fail_usage("--temperature '%s': expected a number of zero or more", text);
    return NNC_OK;
}

static nnc_status encode_values(const array *values, generation *job) {
    nnc_tensor input = *nnc_generator_encoder_input(job->generator);
    input.shape = values->shape;
    array converted = {input.type, input.shape};
    nnc_status status = array_allocate(&converted);
    if (status == NNC_OK)
        status = array_convert(values, &input, converted.data);
    const uint64_t start_ns = now_ns();
    if (status == NNC_OK)
        status = from_generator(nnc_generator_encode(job->generator, &input.shape, converted.data,
                                                     nnc_tensor_bytes(&input)));
    job->encode_ms = ms_since(start_ns);
    array_release(&converted);
    return status;
}

static nnc_status encode(const char *path, generation *job) {
    const nnc_tensor *input = nnc_generator_encoder_input(job->generator);
    if (!input && path)
        return fail_usage("the model has no encoder, so it takes no --encoder-input");
    if (!input)
        return job->prompt_length ? NNC_OK : fail_usage("expected --prompt-tokens");
    if (!path)
        return fail_usage("give the encoder's '%s' (%s %s) with --encoder-input FILE",
                          printable(input->name).text, nnc_type_name(input->type),
                          shape_text(&input->shape).text);
    array values = {0};
    nnc_status status = array_read(path, &values);
    if (status == NNC_OK)
        status = explain(encode_values(&values, job), "%s", path);
    array_release(&values);
    return status;
}

static int32_t take_token(void *user, int32_t token) {
    generation *job = user;
    job->last_token_ns = now_ns();
    if (job->count == 0)
        job->first_token_ns = job->last_token_ns;
    if (job->prints_tokens)
        printf("%s%d", job->count ? "," : "", token);
    job->count++;
    return fflush(stdout) == 0;
}

static nnc_status generate(const generate_options *given, generation *job) {
    const nnc_generator_request request = {
        .struct_size = sizeof request,
        .ignore_end = given->ignore_end,
        .prompt = job->prompt,
        .prompt_length = job->prompt_length,
        .max_tokens = (size_t)given->max_tokens,
        .temperature = job->temperature,
        .top_p = (float)given->top_p,
        .top_k = given->top_k,
        .seed = given->seed,
        .on_token = take_token,
        .user = job,
    };
    job->start_ns = now_ns();
    const nnc_status status = from_generator(nnc_generator_run(job->generator, &request));
    if (job->prints_tokens && job->count)
        puts("");
    return status;
}

static nnc_status load_and_generate(const options *given, nnc_runtime *runtime, generation *job) {
    const generate_options *own = &given->generate;
    const nnc_generator_options chosen = {sizeof chosen, .variant = own->variant};
    NNC_TRY(parse_temperature(own, job));
    NNC_TRY(parse_prompt(own->prompt ? own->prompt : "", job));
    NNC_TRY(from_generator(
        nnc_generator_create(runtime, given->operands.words[0], &chosen, &job->generator)));
    job->load_ms = ms_since(given->start_ns);
    NNC_TRY(encode(own->encoder_input, job));
    const uint64_t start_ns = now_ns();
    NNC_TRY(from_generator(nnc_generator_prepare(job->generator, job->prompt_length)));
    job->compile_ms = ms_since(start_ns);
    return generate(own, job);
}

/* NaN if there was nothing to time. */
static double per_second(size_t count, uint64_t start_ns, uint64_t end_ns) {
    return count ? (double)count * 1e9 / (double)(end_ns - start_ns) : NAN;
}

static void report(const generation *job, uint32_t threads) {
    size_t length = 0;
    const int32_t *sequence = nnc_generator_tokens(job->generator, &length);
    const size_t prompt_length = length - job->count; /* with the model's own start tokens */
    const double prompt_rate = per_second(prompt_length, job->start_ns, job->first_token_ns);
    const double decode_rate = per_second(job->count - 1, job->first_token_ns, job->last_token_ns);
    if (job->prints_tokens) {
        printf("load          %.1f ms, and %.1f ms to compile for the prompt\n", job->load_ms,
               job->compile_ms);
        if (nnc_generator_encoder_input(job->generator))
            printf("encode        %.1f ms\n", job->encode_ms);
        printf("prompt        %.1f tokens/s (%zu)\n", prompt_rate, prompt_length);
        if (job->count > 1)
            printf("decode        %.1f tokens/s (%zu)\n", decode_rate, job->count - 1);
        printf("peak resident %s\n", size_text(peak_rss_bytes()).text);
        return;
    }
    json_object *out = json_create();
    json_object *tokens = json_add_array(out, "tokens");
    for (size_t i = prompt_length; i < length; i++)
        json_add_integer(tokens, NULL, sequence[i]);
    json_add_unsigned(out, "prompt_length", prompt_length);
    json_add_unsigned(out, "threads", threads);
    json_add_string(out, "cache", nnc_generator_cache_kind(job->generator));
    json_add_number(out, "load_ms", job->load_ms);
    json_add_number(out, "compile_ms", job->compile_ms);
    json_add_number(out, "encode_ms", job->encode_ms);
    json_add_number(out, "generate_ms", (double)(job->last_token_ns - job->start_ns) / 1e6);
    json_add_number(out, "prompt_tokens_per_s", prompt_rate);
    json_add_number(out, "decode_tokens_per_s", decode_rate);
    json_add_unsigned(out, "peak_rss_bytes", peak_rss_bytes());
    json_print(out);
}

nnc_status command_generate(const options *given, nnc_runtime *runtime) {
    generation job = {.prints_tokens = !given->json};
    const nnc_status status = load_and_generate(given, runtime, &job);
    if (status == NNC_OK)
        report(&job, nnc_runtime_thread_count(runtime));
    nnc_generator_destroy(job.generator);
    free(job.prompt);
    return status;
}
