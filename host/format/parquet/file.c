#include "host/format/parquet/file.h"

#include "host/format/parquet/parquet.h"

const ParquetFile *parquet_file_of(const Reader *reader) {
    return reader && reader->format == &format_parquet ? (const ParquetFile *)reader : NULL;
}

bool part_chunk(const Part *part, const Node *leaf, ColumnChunk *chunk, Error *error) {
    const ParquetPart *place = part->state;
    return footer_chunk(&part_file(part)->footer, place->group, leaf, chunk, error);
}

bool part_locate_error(const Part *part, size_t column, Error *error) {
    const ParquetPart *place = part->state;
    return FAIL_AT(error, "column '%s', row group %td", part->reader->schema.fields[column].name,
                   place->group - part_file(part)->footer.groups);
}

bool file_read(ParquetFile *file, ByteRange range, Buffer *buffer, Error *error) {
    uint64_t end = file->footer.offset;
    buffer->size = 0;
    if (range.offset > end || range.size > end - range.offset)
        return DAMAGED(error, "a page or an index lies outside the file's data");
    TRY(buffer_reserve(buffer, range.size, error));
    TRY(source_read_at(file->source, range.offset, buffer->data, range.size, error));
    buffer->size = range.size;
    reader_count_bytes(&file->reader, range.size);
    return true;
}

Workspace *workspace_borrow(ParquetFile *file, Error *error) {
    pthread_mutex_lock(&file->lock);
    Workspace **link = &file->idle;
    while (*link && (*link)->next && !pthread_equal((*link)->user, pthread_self()))
        link = &(*link)->next;
    Workspace *workspace = *link;
    if (workspace)
        *link = workspace->next;
    pthread_mutex_unlock(&file->lock);
    if (workspace)
        return workspace;
    Memory *memory = file->arena.memory;
    TRY(workspace = memory_allocate(memory, sizeof *workspace, error));
    *workspace = (Workspace){
        .window.memory = memory, .decompressed.memory = memory, .scratch.memory = memory};
    return workspace;
}

void workspace_return(ParquetFile *file, Workspace *workspace) {
    arena_reset(&workspace->scratch);
    workspace->user = pthread_self();
    pthread_mutex_lock(&file->lock);
    workspace->next = file->idle;
    file->idle = workspace;
    pthread_mutex_unlock(&file->lock);
}

void workspaces_free(ParquetFile *file) {
    while (file->idle) {
        Workspace *workspace = file->idle;
        file->idle = workspace->next;
        buffer_free(&workspace->window);
        buffer_free(&workspace->decompressed);
        arena_free(&workspace->scratch);
        memory_free(file->arena.memory, workspace, sizeof *workspace);
    }
}
