#include "tests/fuzz/gpu_pages.h"

#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>

#include "host/backend/host_rows.h"

// Enough for several fragments.
enum { LARGEST_CONTENT = 1 << 18 };

static bool read_block(void *block, size_t page, uint32_t first, uint32_t size, char *out,
                       Error *error) {
    (void)page;
    (void)error;
    memcpy(out, ((const Text *)block)->data + first, size);
    return true;
}

// As a column of bytes. NULL if the kernels refuse it.
static const void *expand(Executor *executor, PageCodec codec, Text block, uint32_t size) {
    Error error;
    EncodedPage page = {
        .rows = size, .sent_size = (uint32_t)block.size, .size = size, .codec = codec};
    DecodeTask task = {.column = {.type = type_of(TYPE_UINT8),
                                  .stored_width = 1,
                                  .rows = size,
                                  .pages = &page,
                                  .page_count = 1,
                                  .read = read_block,
                                  .reader = &block}};
    require(executor->backend->ops->decode(executor, &task, 1, &error), error.message);
    TRY(!task.is_refused);
    require(bring_to_host(executor, &(HostRows){&task.result, NULL, size}, 1, &error),
            error.message);
    return task.result.data;
}

// What the block expands to or, if it is damaged, a size to try it with.
static size_t size_of(PageCodec codec, Text block, char *room) {
    size_t size;
    if (codec == PAGES_SNAPPY)
        return snappy_uncompressed_length(block.data, block.size, &size) == SNAPPY_OK ? size
                                                                                      : block.size;
    if (codec == PAGES_LZ4) {
        int made = LZ4_decompress_safe(block.data, room, (int)block.size, LARGEST_CONTENT);
        return made > 0 ? (size_t)made : 3 * block.size;
    }
    unsigned long long stated = ZSTD_getFrameContentSize(block.data, block.size);
    size = stated <= LARGEST_CONTENT
               ? stated
               : ZSTD_decompress(room, LARGEST_CONTENT, block.data, block.size);
    return ZSTD_isError(size) ? 3 * block.size : size;
}

void try_gpu_expansion(Trial *trial) {
    static const Codec host_codecs[] = {
        [PAGES_SNAPPY] = CODEC_SNAPPY, [PAGES_LZ4] = CODEC_LZ4, [PAGES_ZSTD] = CODEC_ZSTD};
    Error error;
    Text block = trial->bytes;
    bool is_zstd = block.size >= 4 && memcmp(block.data, "\x28\xB5\x2F\xFD", 4) == 0;
    PageCodec codec = is_zstd ? PAGES_ZSTD : block.size && !*block.data ? PAGES_LZ4 : PAGES_SNAPPY;
    if (codec == PAGES_LZ4)
        block = (Text){block.data + 1, block.size - 1};
    char *content = needed(arena_allocate(&trial->arena, LARGEST_CONTENT, 1, &error));
    size_t size = size_of(codec, block, content);
    if (!size || size > LARGEST_CONTENT)
        return;
    bool is_sound = decompress_block(host_codecs[codec], block, content, size, &error);

    Backend *gpu = needed(gpu_backend_open(0, (GpuWarmUp){0}, &error));
    gpu->threads = 1;
    Executor *executor = needed(gpu->ops->open_executor(gpu, NULL, &error));
    const void *expanded = expand(executor, codec, block, (uint32_t)size);
    // The libraries of LZ4 and zstd let some blocks pass that their formats forbid.
    require(expanded ? is_sound && memcmp(expanded, content, size) == 0
                     : !is_sound || codec != PAGES_SNAPPY,
            "the kernels expand a block in another way");
    trial->jobs_done += expanded != NULL;
    gpu->ops->close_executor(executor);
    gpu->ops->close(gpu);
}
