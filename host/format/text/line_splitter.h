// Turns blocks that are cut anywhere into passages of whole rows, on many threads. Each thread
// reads and surveys its own block. Then the threads take turns, in the order of their blocks, to
// put the unfinished row of the earlier ones in front, and to leave their own for the next. Where a
// row ends is the format's to say.
#pragma once

#include "host/format/reader.h"
#include "host/format/text/input.h"
#include "host/format/text/passage.h"

#include <pthread.h>

typedef struct TextBlock {
    uint64_t number; // 0, 1, 2 and so on
    char *data;      // NULL until it has been read; one more byte may be written
    size_t size;
    uint64_t offset; // where to read it
    bool is_last;
} TextBlock;

// For a block that has only its number. Block 0 is `first`, which has been read from the input.
MUST_USE bool block_take(TextInput *input, Text first, Part *part, TextBlock *block, Error *error);

typedef struct LineSplitter {
    pthread_mutex_t lock;
    pthread_cond_t turn_changed;
    uint64_t turn;
    // The block whose turn it is owns the rest.
    Buffer unfinished;
    uint64_t line; // where the unfinished row starts
    bool has_failed;
    Error failure;
} LineSplitter;

void line_splitter_init(LineSplitter *splitter, Memory *memory);
void line_splitter_destroy(LineSplitter *splitter);

// Gives the block its data, if it has none. On failure it has had its turn.
MUST_USE bool line_splitter_read(LineSplitter *splitter, const Source *source, TextBlock *block,
                                 Arena *arena, Error *error);

// Waits until each earlier block has had its turn, and fails if one of them did. Either way the
// turn must be ended, with `failure` NULL if there was none.
MUST_USE bool line_splitter_begin_turn(LineSplitter *splitter, const TextBlock *block,
                                       Error *error);
void line_splitter_end_turn(LineSplitter *splitter, const Error *failure);

// The first `carried` bytes of the unfinished row, and the block, in one piece.
MUST_USE char *line_splitter_join(const LineSplitter *splitter, size_t carried,
                                  const TextBlock *block, Arena *arena, Error *error);
