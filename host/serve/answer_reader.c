#include "host/serve/answer_reader.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

static bool read_slice(const AnswerReader *answer, Role role, const SlicePlace *place,
                       uint32_t part_rows, Arena *arena, Slice *slice, Error *error) {
    if (place->offset > answer->slices_size || place->size > answer->slices_size - place->offset ||
        place->offset % WIRE_ALIGNMENT)
        return FAIL(error, "the server's answer is damaged");
    Wire wire = wire_from((Text){answer->file.data + place->offset, place->size}, arena, error);
    wire_slice(&wire, &answer->closing.outputs[role].schema, part_rows, slice);
    return !wire.failed;
}

static int compare_parts(const void *a, const void *b) {
    uint64_t left = ((const SlicePlace *)a)->part, right = ((const SlicePlace *)b)->part;
    return (left > right) - (left < right);
}

static bool find_slice(const Answer *base, Role role, Part *part, Slice *slice, Error *error) {
    const AnswerReader *answer = (const AnswerReader *)base;
    const AnsweredOutput *output = &answer->closing.outputs[role];
    const SlicePlace *place = bsearch(&(SlicePlace){.part = part->number}, output->places,
                                      output->place_count, sizeof *place, compare_parts);
    return !place ||
           (part->rows && read_slice(answer, role, place, part->rows, part->arena, slice, error)) ||
           FAIL(error, "an input changed while the job ran");
}

// Every row of a summary takes some bytes, if only for its count.
static bool is_whole(const Chunk *chunk, const SlicePlace *place) {
    for (size_t i = 0; i < chunk->count; i++)
        TRY(chunk->vectors[i].rows);
    return chunk->count && chunk->rows <= place->size;
}

static bool read_summary(AnswerReader *answer, Arena *arena, Error *error) {
    const AnsweredOutput *output = &answer->closing.outputs[ROLE_RESULT];
    Groups *rows = &answer->base.summary_rows;
    answer->base.summary = output->schema;
    TRY(rows->chunks = ARENA_ARRAY(arena, Chunk, output->place_count, error));
    for (; rows->count < output->place_count; rows->count++) {
        Slice slice = {0};
        const SlicePlace *place = &output->places[rows->count];
        TRY(read_slice(answer, ROLE_RESULT, place, 0, arena, &slice, error) &&
            (is_whole(&slice.chunk, place) || FAIL(error, "its answer is damaged")));
        rows->chunks[rows->count] = slice.chunk;
    }
    return true;
}

bool answer_reader_open(AnswerReader *answer, int descriptor, bool has_summary, Arena *arena,
                        Error *error) {
    const size_t ending = WIRE_TAIL + sizeof answer->slices_size;
    struct stat status;
    if (fstat(descriptor, &status) != 0 || (size_t)status.st_size < ending)
        return FAIL(error, "its answer is damaged");
    size_t size = (size_t)status.st_size;
    const char *file = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (file == MAP_FAILED)
        return FAIL_SYSTEM(error, "cannot read its answer");
    answer->file = (Text){file, size};
    memcpy(&answer->slices_size, file + size - sizeof answer->slices_size,
           sizeof answer->slices_size);
    if (answer->slices_size > size - ending || answer->slices_size % WIRE_ALIGNMENT)
        return FAIL(error, "its answer is damaged");
    Text closing = {file + answer->slices_size, size - ending - answer->slices_size};
    Wire wire = wire_from(closing, arena, error);
    wire_closing(&wire, &answer->closing);
    answer->base = (Answer){.report = answer->closing.report, .find_slice = find_slice};
    return !wire.failed && (!has_summary || read_summary(answer, arena, error));
}

void answer_reader_close(AnswerReader *answer) {
    if (answer->file.data)
        munmap((void *)answer->file.data, answer->file.size);
    *answer = (AnswerReader){0};
}
