#include "host/base/unsnappy.h"

// An element's kind is in the low two bits of its tag. A copy's offset has 1, 2 or 4 bytes.
enum { LITERAL, COPY_1, COPY_2, COPY_4 };

enum { MOVE = 16, WORD = 8, LONGEST_COPY = 64, LONGEST_TAGGED_LITERAL = 60 };

typedef struct Stream {
    const uint8_t *in, *in_end;
    uint8_t *start, *out, *out_end;
} Stream;

// What a tag says. Its offset is `offset_base` plus the masked two bytes that follow it, and one
// move expands the element if that is above `too_near`. A literal is given an offset of 1.
typedef struct Element {
    uint16_t length;
    uint16_t offset_mask;
    uint16_t offset_base;
    uint16_t too_near;
} Element;

#define LITERAL_OF(n) {(n) + 1, 0, 1, (n) >= MOVE}
#define COPY_1_OF(n) {(n) % 8 + 4, UINT8_MAX, (n) / 8 * 256, (n) % 8 + 3}
#define COPY_2_OF(n) {(n) + 1, UINT16_MAX, 0, (n) < MOVE ? (n) : UINT16_MAX}
#define COPY_4_OF(n) {(n) + 1, 0, 0, 0}
#define TAGS_4(n) LITERAL_OF(n), COPY_1_OF(n), COPY_2_OF(n), COPY_4_OF(n)
#define TAGS_16(n) TAGS_4(n), TAGS_4((n) + 1), TAGS_4((n) + 2), TAGS_4((n) + 3)
#define TAGS_64(n) TAGS_16(n), TAGS_16((n) + 4), TAGS_16((n) + 8), TAGS_16((n) + 12)

static const Element elements[256] = {TAGS_64(0), TAGS_64(16), TAGS_64(32), TAGS_64(48)};

ALWAYS_INLINE bool take_number(Stream *stream, size_t bytes, size_t *number) {
    TRY(bytes <= (size_t)(stream->in_end - stream->in));
    *number = 0;
    for (size_t i = 0; i < bytes; i++)
        *number |= (size_t)*stream->in++ << 8 * i;
    return true;
}

// The pattern stays in registers: loading what has just been stored in pieces would stall.
ALWAYS_INLINE void repeat_near(uint8_t *out, size_t offset, const uint8_t *end) {
    uint64_t head, tail;
    memcpy(&head, out - offset, WORD);
    if (offset > WORD) {
        memcpy(&tail, out - WORD, WORD);
        for (; out < end; out += offset) {
            memcpy(out, &head, WORD);
            memcpy(out + offset - WORD, &tail, WORD);
        }
        return;
    }
    head &= low_bits(8 * (unsigned)offset);
    size_t step = offset;
    for (; offset < WORD; offset *= 2) {
        head |= head << 8 * offset;
        step = 2 * offset <= WORD ? 2 * offset : step;
    }
    for (; out < end; out += step)
        memcpy(out, &head, WORD);
}

ALWAYS_INLINE void repeat(uint8_t *out, size_t offset, size_t length, size_t room) {
    if (room < LONGEST_COPY + MOVE) {
        for (const uint8_t *from = out - offset; length; length--)
            *out++ = *from++;
    } else if (offset >= MOVE) {
        for (size_t i = 0; i < length; i += MOVE)
            memcpy(out + i, out + i - offset, MOVE);
    } else {
        repeat_near(out, offset, out + length);
    }
}

ALWAYS_INLINE bool expand_any(Stream *stream) {
    size_t tag = *stream->in++, kind = tag % 4, length = elements[tag].length, offset;
    size_t room = (size_t)(stream->out_end - stream->out);
    if (kind == LITERAL) {
        if (length > LONGEST_TAGGED_LITERAL) {
            TRY(take_number(stream, length - LONGEST_TAGGED_LITERAL, &length));
            length++;
        }
        TRY(length <= room && length <= (size_t)(stream->in_end - stream->in));
        memcpy(stream->out, stream->in, length);
        stream->in += length;
    } else {
        TRY(kind == COPY_2 ? take_number(stream, 2, &offset)
                           : take_number(stream, kind == COPY_4 ? 4 : 1, &offset));
        offset += elements[tag].offset_base;
        TRY(length <= room && offset - 1 < (size_t)(stream->out - stream->start));
        repeat(stream->out, offset, length, room);
    }
    stream->out += length;
    return true;
}

// Expands elements for as long as each takes one move and both ends are far.
ALWAYS_INLINE void expand_short(Stream *stream) {
    const uint8_t *in = stream->in;
    uint8_t *out = stream->out;
    for (size_t tag = *in; stream->in_end - in > 2 * MOVE && stream->out_end - out >= MOVE;) {
        const Element *element = &elements[tag];
        uint16_t word;
        memcpy(&word, in + 1, sizeof word);
        size_t offset = (size_t)(word & element->offset_mask) + element->offset_base;
        if (offset <= element->too_near || offset > (size_t)(out - stream->start))
            break;
        bool is_literal = tag % 4 == LITERAL;
        const uint8_t *after_literal = in + 2 + tag / 4, *after_copy = in + 1 + tag % 4;
        const uint8_t *from = is_literal ? in + 1 : out - offset;
        in = is_literal ? after_literal : after_copy;
        tag = *in;
        memmove(out, from, MOVE);
        out += element->length;
    }
    stream->in = in;
    stream->out = out;
}

bool unsnappy(Text packed, char *out, size_t size) {
    const uint8_t *in = (const uint8_t *)packed.data;
    Stream stream = {in, in + packed.size, (uint8_t *)out, (uint8_t *)out, (uint8_t *)out + size};
    size_t stated = 0, byte = 0x80;
    for (unsigned shift = 0; byte & 0x80; shift += 7) {
        TRY(shift < 32 && take_number(&stream, 1, &byte));
        stated |= (byte & 0x7f) << shift;
    }
    while (stream.in < stream.in_end) {
        expand_short(&stream);
        TRY(expand_any(&stream));
    }
    return stated == size && stream.out == stream.out_end;
}
