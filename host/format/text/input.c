#include "host/format/text/input.h"

#include "host/base/threads.h"
#include "host/format/text/passage.h"
#include "host/format/text/words.h"

#include <errno.h>
#include <inttypes.h>

#define CONVERSION_BYTES (64 * KIB)

bool text_input_open(TextInput *input, Source *source, const char *encoding, Memory *memory,
                     Error *error) {
    *input = (TextInput){.source = source, .unconverted.memory = memory, .needs_bytes = true};
    if (!encoding)
        return true;
    input->converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)input->converter == -1)
        return FAIL(error, "--encoding: '%s' is unknown; `iconv --list` has the names", encoding);
    input->encoding = encoding;
    return true;
}

void text_input_close(TextInput *input) {
    if (input->encoding)
        iconv_close(input->converter);
    buffer_free(&input->unconverted);
}

// A file is read at offsets, which leaves it fit for a second input.
static bool read_bytes(TextInput *input, char *out, size_t size, size_t *got, Error *error) {
    if (source_is_seekable(input->source)) {
        *got = MIN(size, source_size(input->source) - input->offset);
        TRY(source_read_at(input->source, input->offset, out, *got, error));
    } else {
        TRY(source_read_some(input->source, out, size, got, error));
    }
    input->offset += *got;
    input->has_ended = *got == 0;
    return true;
}

static bool read_converted(TextInput *input, char *out, size_t size, size_t *got, Error *error) {
    Buffer *raw = &input->unconverted;
    if (input->needs_bytes) {
        char *end = buffer_reserve(raw, CONVERSION_BYTES, error);
        TRY(end && read_bytes(input, end, CONVERSION_BYTES, got, error));
        raw->size += *got;
        if (input->offset == *got)
            memcpy(input->start, end, MIN(*got, sizeof input->start));
    }
    char *next = raw->data;
    size_t room = size;
    bool stopped = iconv(input->converter, &next, &raw->size, &out, &room) == (size_t)-1;
    if (stopped && (errno == EILSEQ || input->has_ended))
        return FAIL_WITH_FLAG(error, "byte %" PRIu64 " is not valid %s; check --encoding",
                              input->offset - raw->size + 1, input->encoding);
    input->needs_bytes = !stopped || errno != E2BIG;
    memmove(raw->data, next, raw->size);
    *got = size - room;
    return true;
}

static bool would_wait_too_long(TextInput *input, ReadTimeout timeout, double since) {
    if (source_is_repeatable(input->source) || !input->needs_bytes)
        return false;
    bool is_late = clock_seconds() - since > timeout.total_seconds;
    return source_is_stalled(input->source, is_late ? 0 : timeout.pause_milliseconds);
}

bool text_input_read(TextInput *input, char *out, size_t size, ReadTimeout timeout, size_t *got,
                     Error *error) {
    double since = 0;
    *got = 0;
    while (*got < size && !input->has_ended) {
        if (*got && would_wait_too_long(input, timeout, since))
            break;
        size_t more = 0;
        TRY((input->encoding ? read_converted : read_bytes)(input, out + *got, size - *got, &more,
                                                            error));
        if (*got == 0)
            since = clock_seconds();
        *got += more;
        if (!input->needs_bytes)
            break;
    }
    return true;
}

bool text_input_read_more(TextInput *input, Buffer *bytes, Error *error) {
    // Longer than for later blocks, since a type that was taken from too few rows cannot be undone.
    static const ReadTimeout timeout = {.pause_milliseconds = 250, .total_seconds = 1};
    size_t wanted = MAX(PREFIX_BYTES, MIN(bytes->size, ROW_MAX_BYTES / 4));
    // One byte more than a small file has, to see its end.
    if (text_input_is_seekable(input))
        wanted = MIN(wanted, source_size(input->source) - input->offset + 1);
    char *end = buffer_reserve(bytes, wanted + 1, error);
    size_t got = 0;
    TRY(end && text_input_read(input, end, wanted, timeout, &got, error));
    bytes->size += got;
    return true;
}

bool text_input_read_start(TextInput *input, Buffer *bytes, Error *error) {
    do
        TRY(text_input_read_more(input, bytes, error));
    while (bytes->size < strlen(BYTE_ORDER_MARK) && !input->has_ended);
    Text start = {bytes->data, bytes->size};
    return !(text_starts_with(start, "\xFF\xFE") || text_starts_with(start, "\xFE\xFF")) ||
           FAIL_WITH_FLAG(error,
                          "line 1 starts with the byte order mark of UTF-16, not of UTF-8; pass "
                          "--encoding utf-16");
}
