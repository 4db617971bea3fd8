#include <sys/stat.h>

#include "host/base/threads.h"
#include "host/spill/spill_file.h"
#include "tests/unit/unit.h"

enum { WRITES = 64, WORDS = 20000 };

typedef struct Writes {
    SpillFile file;
    SpillExtent extents[WRITES];
} Writes;

static bool write_words(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    Writes *writes = context;
    uint32_t words[WORDS];
    for (uint32_t i = 0; i < WORDS; i++)
        words[i] = (uint32_t)index * WORDS + i;
    return spill_write(&writes->file, words, sizeof words, &writes->extents[index], error);
}

START_TEST(what_threads_write_outlasts_the_release_of_its_neighbours) {
    Error error;
    Memory memory = {0};
    Writes writes = {.file.memory = &memory};
    ASSERT_OK(parallel_for(WRITES, 8, write_words, &writes, &error));
    ck_assert_uint_eq(memory.spilled, sizeof(uint32_t) * WORDS * WRITES);
    memory.spilled = UINT64_MAX; // beside which any disk is short of space
    for (uint32_t index = 0; index < WRITES; index++) {
        uint32_t words[WORDS], wrong = 0;
        ASSERT_OK(spill_read(&writes.file, writes.extents[index], words, &error));
        spill_release(&writes.file, writes.extents[index]);
        for (uint32_t i = 0; i < WORDS; i++)
            wrong += words[i] != index * WORDS + i;
        ck_assert_uint_eq(wrong, 0);
    }
    struct stat status;
    ck_assert_int_eq(fstat(writes.file.stripes->descriptor, &status), 0);
    ck_assert_int_lt(status.st_blocks * 512, status.st_size / 2);
    spill_close(&writes.file);
    ck_assert_uint_eq(memory.spilled_to_tmpfs, 0);
}

START_TEST(a_chunk_comes_back_with_its_types_and_nulls) {
    Error error;
    Arena arena = {0};
    Buffer scratch = {0};
    SpillFile file = {0};
    Scalar words[] = {{.text = text_of("one")}, {.text = text_of("")}, {.text = text_of("three")}};
    Vector vectors[2];
    Chunk read;
    SpillExtent extent;
    ASSERT_OK(vector_of_scalars(type_of(TYPE_STRING), words, 3, &arena, &vectors[0], &error) &&
              vector_constant(type_of(TYPE_INT16), NULL, 3, &arena, &vectors[1], &error) &&
              spill_write_chunk(&file, &(Chunk){3, 2, vectors}, &scratch, &extent, &error) &&
              spill_read_chunk(&file, extent, &arena, &read, &error));
    ck_assert(read.rows == 3 && read.count == 2 && read.vectors[1].type.kind == TYPE_INT16);
    for (uint32_t row = 0; row < 3; row++) {
        ck_assert_int_eq(text_compare(vector_get(&read.vectors[0], row).text, words[row].text), 0);
        ck_assert(!vector_is_valid(&read.vectors[1], row));
    }
    spill_close(&file);
    buffer_free(&scratch);
    arena_free(&arena);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, what_threads_write_outlasts_the_release_of_its_neighbours);
    tcase_add_test(tests, a_chunk_comes_back_with_its_types_and_nulls);
}
