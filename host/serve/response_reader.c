#include "host/serve/response_reader.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

static bool read_slice(const Response *response, Role role, const SlicePlace *place,
                       uint32_t part_rows, Arena *arena, Slice *slice, Error *error) {
    if (place->offset > response->slices_size ||
        place->size > response->slices_size - place->offset || place->offset % WIRE_ALIGNMENT)
        return FAIL(error, "the server's answer is damaged");
    Wire wire = wire_from((Text){response->file.data + place->offset, place->size}, arena, error);
    wire_slice(&wire, &response->trailer.outputs[role].schema, part_rows, slice);
    return !wire.failed;
}

static int compare_parts(const void *a, const void *b) {
    uint64_t left = ((const SlicePlace *)a)->part, right = ((const SlicePlace *)b)->part;
    return (left > right) - (left < right);
}

bool response_find_slice(const Response *response, Role role, Part *part, Slice *slice,
                         Error *error) {
    const ResponseOutput *output = &response->trailer.outputs[role];
    const SlicePlace *place = bsearch(&(SlicePlace){.part = part->number}, output->places,
                                      output->place_count, sizeof *place, compare_parts);
    return !place ||
           (part->rows &&
            read_slice(response, role, place, part->rows, part->arena, slice, error)) ||
           FAIL(error, "an input changed while the job ran");
}

// Every row of a summary takes some bytes, if only for its count.
static bool is_whole(const Chunk *chunk, const SlicePlace *place) {
    for (size_t i = 0; i < chunk->count; i++)
        TRY(chunk->vectors[i].rows);
    return chunk->count && chunk->rows <= place->size;
}

static bool read_summary(Response *response, Arena *arena, Error *error) {
    const ResponseOutput *output = &response->trailer.outputs[ROLE_RESULT];
    ChunkList rows = {ARENA_ARRAY(arena, Chunk, output->place_count, error), 0};
    response->summary = output->schema;
    TRY(rows.chunks);
    for (; rows.count < output->place_count; rows.count++) {
        Slice slice = {0};
        const SlicePlace *place = &output->places[rows.count];
        TRY(read_slice(response, ROLE_RESULT, place, 0, arena, &slice, error) &&
            (is_whole(&slice.chunk, place) || FAIL(error, "its answer is damaged")));
        rows.chunks[rows.count] = slice.chunk;
    }
    return !rows.count || (response->summary_rows = row_stream_of(rows, arena, error));
}

bool response_open(Response *response, int descriptor, bool has_summary, Arena *arena,
                   Error *error) {
    const size_t ending = WIRE_TAIL + sizeof response->slices_size;
    struct stat status;
    if (fstat(descriptor, &status) != 0 || (size_t)status.st_size < ending)
        return FAIL(error, "its answer is damaged");
    size_t size = (size_t)status.st_size;
    const char *file = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (file == MAP_FAILED)
        return FAIL_SYSTEM(error, "cannot read its answer");
    response->file = (Text){file, size};
    memcpy(&response->slices_size, file + size - sizeof response->slices_size,
           sizeof response->slices_size);
    if (response->slices_size > size - ending || response->slices_size % WIRE_ALIGNMENT)
        return FAIL(error, "its answer is damaged");
    Text trailer = {file + response->slices_size, size - ending - response->slices_size};
    Wire wire = wire_from(trailer, arena, error);
    wire_trailer(&wire, &response->trailer);
    return !wire.failed && (!has_summary || read_summary(response, arena, error));
}

void response_close(Response *response) {
    if (response->file.data)
        munmap((void *)response->file.data, response->file.size);
    *response = (Response){0};
}
