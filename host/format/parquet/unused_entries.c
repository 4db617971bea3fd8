// Most writers build a chunk's dictionary from its values. Given categories, though, pyarrow,
// Polars and fastparquet may store all of them in every row group.
#include "host/format/parquet/group_writer.h"
#include "host/format/parquet/pages.h"
#include "host/format/parquet/stored_entries.h"

static bool is_built_from_values(const Footer *footer, const Node *leaf) {
    return leaf->is_arrow_array || text_starts_with(footer->creator, "parquet-mr") ||
           (text_starts_with(footer->creator, "parquet-cpp") &&
            leaf->physical != PHYSICAL_BYTE_ARRAY);
}

// Marks the entries that the page uses, and counts down those that are still unused.
static bool mark_used(PageReader *pages, const Page *page, uint32_t entries, bool *is_used,
                      uint32_t *unused, Error *error) {
    Arena *scratch = &pages->workspace->scratch;
    PageBody body;
    const uint64_t *present;
    TRY(page_read(pages, page, NULL, &body, error) &&
        decode_presence(body.definition, page->entries, scratch, &present, error));
    uint32_t count = present ? (uint32_t)bitmap_count(present, page->entries) : page->entries;
    if (!count)
        return true;
    uint32_t *codes = ARENA_ARRAY(scratch, uint32_t, (size_t)count + HYBRID_OVERRUN, error);
    TRY(codes && decode_codes(body.values.bytes, picks_of_range(0, count), entries, 32, codes,
                              scratch, error));
    uint32_t left = *unused;
    for (size_t i = 0; i < count && left; i++) {
        left -= !is_used[codes[i]];
        is_used[codes[i]] = true;
    }
    *unused = left;
    return true;
}

static bool count_unused(PageReader *pages, uint32_t *unused, Error *error) {
    Arena *scratch = &pages->workspace->scratch;
    Page page;
    TRY(pages_next(pages, &page, error));
    if (page.kind != PAGE_DICTIONARY)
        return true;
    uint32_t entries = *unused = page.entries;
    if (entries > pages->chunk.entries)
        return true;
    bool *is_used = ARENA_ZEROED(scratch, bool, entries, error);
    TRY(is_used);
    source_prefetch(part_file(pages->part)->source,
                    &(ByteRange){pages->chunk.pages.offset, pages->chunk.pages.size}, 1, true,
                    scratch);
    ArenaMark mark = arena_mark(scratch);
    while (*unused && pages->entries_left) {
        TRY(pages_next_data(pages, &page, error));
        TRY(!is_dictionary_encoding(page.encoding) ||
            mark_used(pages, &page, entries, is_used, unused, error));
        arena_rewind(scratch, mark);
    }
    return true;
}

bool find_unused_entries(Part *group, size_t column, const Node *node, bool *found, Error *error) {
    ParquetFile *file = part_file(group);
    Workspace *workspace = workspace_borrow(file, error);
    TRY(workspace);
    const Node *source = part_node(group, column);
    uint32_t unused = 0;
    bool counted = true;
    for (size_t i = 0; counted && !unused && i < source->size; i++) {
        const Vector *categories = node[i].categories;
        PageReader pages;
        if (node_is_leaf(source + i) && !(categories && categories->rows) &&
            !is_built_from_values(&file->footer, source + i))
            counted = pages_open(&pages, group, source + i, workspace, error) &&
                      count_unused(&pages, &unused, error);
    }
    workspace_return(file, workspace);
    *found = unused;
    return counted;
}

bool parquet_has_unused_entries(const Part *part, size_t column, bool *found, Error *error) {
    const RowGroup *group = ((const ParquetPart *)part->state)->group;
    Part whole = {part->reader, part->arena, (uint32_t)group->rows,
                  .state = &(ParquetPart){.group = group}};
    const Node *node = part_node(part, column);
    return !node || find_unused_entries(&whole, column, node, found, error);
}

static bool load_dictionary(Part *group, const Node *leaf, Workspace *workspace, Vector *entries,
                            Error *error) {
    PageReader pages;
    Page first;
    TRY(pages_open(&pages, group, leaf, workspace, error));
    // An empty group may have no page at all.
    if (!pages.chunk.pages.size)
        return true;
    TRY(pages_next(&pages, &first, error));
    if (first.kind != PAGE_DICTIONARY)
        return true;
    TRY(pages_load_dictionary(&pages, &(Page){.encoding = PARQUET_RLE_DICTIONARY}, group->arena,
                              error));
    *entries = *pages.dictionary;
    return true;
}

bool parquet_stored_entries(Reader *reader, const RowGroup *group, size_t column, Arena *arena,
                            Vector *entries, Error *error) {
    Part part = {reader, arena, .state = &(ParquetPart){.group = group}};
    ParquetFile *file = part_file(&part);
    const Node *leaf = part_node(&part, column);
    *entries = (Vector){0};
    if (!leaf || !node_is_leaf(leaf) || leaf->type.kind == TYPE_OPAQUE ||
        is_built_from_values(&file->footer, leaf) ||
        (leaf->physical != PHYSICAL_BYTE_ARRAY &&
         !text_starts_with(file->footer.creator, "fastparquet")))
        return true;
    Workspace *workspace = workspace_borrow(file, error);
    TRY(workspace);
    bool loaded = load_dictionary(&part, leaf, workspace, entries, error);
    workspace_return(file, workspace);
    return loaded;
}
