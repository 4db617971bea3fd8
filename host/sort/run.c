#include "host/sort/run.h"

#include "host/sort/record_sort.h"

// Small pages are written together.
#define WRITTEN_BYTES (512 * KIB)

// The pages from number `first` on have their offsets in `bytes`, and get those in the file.
static bool write_pages(SortedRun *run, size_t first, Buffer *bytes, SpillFile *file,
                        Error *error) {
    SpillExtent extent;
    TRY(spill_write(file, bytes->data, bytes->size, &extent, error));
    for (size_t i = first; i < run_page_count(run); i++)
        ((RunPage *)run->pages.data)[i].extent.offset += extent.offset;
    bytes->size = 0;
    return true;
}

// Takes records from `*next` on.
static bool fill_page(SortedRun *run, const SortLayout *layout, SortList list, size_t *next,
                      size_t page_bytes, Buffer *bytes, Error *error) {
    RunPage page = {.extent.offset = bytes->size};
    for (; *next < list.count && page.extent.size < page_bytes; page.rows++) {
        const char *record = sort_list_next(list, (*next)++);
        size_t size = record_size(layout, record);
        TRY(size <= bytes->capacity - bytes->size || buffer_reserve(bytes, size, error));
        memcpy(bytes->data + bytes->size, record, size);
        bytes->size += size;
        page.extent.size += page.last_size = (uint32_t)size;
    }
    size_t cost = block_cost((SortBlock){.size = page.extent.size, .rows = page.rows});
    run->largest_page = MAX(run->largest_page, cost);
    return buffer_append(&run->pages, &page, sizeof page, error);
}

bool run_append(SortedRun *run, const SortLayout *layout, SortList list, size_t page_bytes,
                SpillFile *file, Error *error) {
    Buffer bytes = {.memory = run->pages.memory};
    bool written = true;
    for (size_t next = 0; written && next < list.count;) {
        size_t first = run_page_count(run);
        while (written && next < list.count && bytes.size < WRITTEN_BYTES)
            written = fill_page(run, layout, list, &next, page_bytes, &bytes, error);
        written = written && write_pages(run, first, &bytes, file, error);
    }
    buffer_free(&bytes);
    return written;
}
