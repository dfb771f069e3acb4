/* The syntax of settings files. */
#include "config/ini.h"
#include "support/scratch.h"

/* Every setting as "key=value;", or else the message. */
static const char *outcome(const void *bytes, size_t size) {
    nnc_pool *pool = pool_create(&system_allocator);
    settings *layer = settings_create(pool, NULL);
    const char *text = "";
    const setting *entry = NULL;
    if (ini_read_bytes(&system_allocator, layer, bytes, size, "my.ini", "/home") != NNC_OK)
        text = scratch_format("%s", nnc_last_error());
    else
        for (size_t i = 0; (entry = settings_at(layer, i)); i++)
            text = scratch_format("%s%s=%s;", text, entry->key.text, entry->value);
    pool_destroy(pool);
    return text;
}

static bool gives(const char *text, const char *expected) {
    const char *actual = outcome(text, strlen(text));
    return text_contains(actual, expected) && text_contains(expected, actual);
}

#define NOT_UTF8(line) "my.ini: line " #line " of the file is not UTF-8 text; save it as UTF-8"
#define CLEAN_RESULT "run.threads=2;cache.directory=/home/caf\xc3\xa9 au lait;"

TEST(files_as_people_save_them_give_the_clean_result) {
    static const char *const variants[] = {
        "[run]\nthreads = 2\n[cache]\ndirectory = caf\xc3\xa9 au lait\n",
        "\xef\xbb\xbf[run]\r\nthreads=2\r\n\r\n[cache]\r\ndirectory=caf\xc3\xa9 au lait",
        "[run]\nthreads\xc2\xa0=\xc2\xa0 2\n[cache]\ndirectory = caf\xc3\xa9 au lait\xc2\xa0",
        "[run]\rthreads: 2\r[cache]\rdirectory: caf\xc3\xa9 au lait\r",
        "[ RUN ]\nThreads = 2\n  [Cache]\n\t  DIRECTORY = caf\xc3\xa9 au lait  \n",
        "[run] ; a\nthreads = \"2\"# b\n[cache]#c\ndirectory = 'caf\xc3\xa9 au lait' ; it's d\n",
        "# a = b\nrun.threads = 2 # two\n;[x\ncache.directory = caf\xc3\xa9 au lait\n",
        "[run]\nthreads = 7\n  threads = 2\n[empty]\n[cache]\ndirectory = caf\xc3\xa9 au lait\n",
    };
    for (size_t i = 0; i < NNC_COUNT(variants); i++)
        CU_ASSERT(gives(variants[i], CLEAN_RESULT));
}

TEST(other_encodings_are_refused_with_the_line) {
    static const char latin1[] =
        "[run]\r\nthreads = 2\r\n[cache]\r\ndirectory = caf\xe9 au lait\r\n";
    for (size_t variant = 0; variant < 8; variant++) {
        const size_t width = variant & 1 ? 4 : 2;
        const bool big_endian = variant & 2;
        uint8_t bytes[4 * sizeof latin1];
        size_t size = 0;
        for (int at = variant & 4 ? -1 : 0; at < (int)strlen(latin1); at++) {
            const uint32_t code = at < 0 ? 0xfeff : (uint8_t)latin1[at];
            for (size_t byte = 0; byte < width; byte++)
                bytes[size++] = (uint8_t)(code >> 8 * (big_endian ? width - 1 - byte : byte));
        }
        CU_ASSERT(text_contains(outcome(bytes, size), NOT_UTF8(1)));
    }
    CU_ASSERT(gives(latin1, NOT_UTF8(4)));
    /* GBK, an overlong '/', a surrogate, past U+10FFFF, and a character cut short. */
    static const char *const damaged[] = {"\xd6\xd0\xce\xc4", "\xc0\xaf", "\xed\xa0\x80",
                                          "\xf4\x90\x80\x80", "\xe4\xb8"};
    for (size_t i = 0; i < NNC_COUNT(damaged); i++)
        CU_ASSERT(gives(scratch_format("[run]\r\r; %s", damaged[i]), NOT_UTF8(3)));
    CU_ASSERT(gives("[node.\xf0\x9f\x98\x80]\nreuse=0", "node.\xf0\x9f\x98\x80.reuse=off;"));
}

TEST(long_lines_are_kept_whole) {
    for (int length = 170; length < 210; length++) {
        const char *word = scratch_format("%0*d x", length, 7);
        CU_ASSERT(gives(scratch_format("[run]\n; %s threads = 9\nthreads = 2\n", word),
                        "run.threads=2;"));
        CU_ASSERT(gives(scratch_format("[cache]\ndirectory = /%s ; c\n", word),
                        scratch_format("cache.directory=/%s;", word)));
        CU_ASSERT(gives(scratch_format("[node.%s[0-9]]\nreuse = off\n", word),
                        scratch_format("node.%s[0-9].reuse=off;", word)));
    }
}

TEST(comment_marks_stay_in_quotes_and_within_words) {
    CU_ASSERT(gives("[cache]\ndirectory = \"/a ;b #c\" ; d\n", "cache.directory=/a ;b #c;"));
    CU_ASSERT(gives("[cache]\ndirectory = /c#/x;y\n", "cache.directory=/c#/x;y;"));
    CU_ASSERT(gives("[plugins]\npath = a;/b: :c\n", "plugins.path=/home/a\n/b\n/home/c;"));
    CU_ASSERT(gives("[plugin.X]\ntuning_file = t.csv\nmode = t.csv\n",
                    "plugin.x.tuning_file=/home/t.csv;plugin.x.mode=t.csv;"));
}

TEST(faults_name_the_file_the_line_and_the_cause) {
    static const char *const cases[][2] = {
        {"[memory]\r\n\r\nplaner = auto\r\n",
         "my.ini:3: unknown key 'memory.planer'; the nearest known key is 'memory.planner'"},
        {"My settings\n[run]\n",
         "my.ini:1: expected 'key = value' or '[section]', in 'My settings'"},
        {"[run]\nthreads 2", "my.ini:2: expected 'key = value' or '[section]', in 'threads 2'"},
        {"\n[run\nthreads = 2\n", "my.ini:2: a section's line must end with ']', in '[run'"},
        {"[run]\nthreads = two\nnonsense\n",
         "my.ini:2: run.threads = 'two': expected a whole number from 0 to 1024"},
    };
    for (size_t i = 0; i < NNC_COUNT(cases); i++)
        CU_ASSERT(gives(cases[i][0], cases[i][1]));
    CU_ASSERT(text_contains(outcome("[run]\nab\0c", 10), NOT_UTF8(2)));
}

TEST(the_profiles_load_and_paths_start_at_the_file) {
    nnc_pool *pool = pool_create(&system_allocator);
    settings *layer = settings_create(pool, NULL);
    REQUIRE_OK(ini_read_file(&system_allocator, layer, SOURCE_DIR "/config/nncore.ini"));
    CU_ASSERT(settings_at(layer, 0) == NULL);
    REQUIRE_OK(ini_read_file(&system_allocator, layer, SOURCE_DIR "/config/mixed.ini"));
    REQUIRE_OK(ini_read_file(&system_allocator, layer, SOURCE_DIR "/config/low-memory.ini"));
    REQUIRE_OK(ini_read_file(&system_allocator, layer, SOURCE_DIR "/config/gpu.ini"));
    CU_ASSERT_STRING_EQUAL(settings_text(layer, "graph.optimize"), "memory");
    REQUIRE_OK(
        ini_read_file(&system_allocator, layer, scratch_text("a: b/x.ini", "plugins.path = p")));
    CU_ASSERT_STRING_EQUAL(settings_text(layer, "plugins.path"), scratch_path("a: b/p"));
    CHECK_FAILS(ini_read_file(&system_allocator, layer, scratch_path("none.ini")), NNC_ERROR_IO,
                "none.ini: cannot open: No such file");
    CHECK_FAILS(ini_read_file(&system_allocator, layer, scratch_path("a: b")), NNC_ERROR_IO,
                "Is a directory");
    CHECK_FAILS(ini_read_file(&system_allocator, layer, "/dev/zero"), NNC_ERROR_LIMIT,
                "longer than 1048576 bytes");
    pool_destroy(pool);
}
