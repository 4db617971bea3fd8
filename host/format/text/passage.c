#include "host/format/text/passage.h"

#include <inttypes.h>

#include "host/base/utf8.h"

uint64_t passage_line(const Passage *passage, const char *byte) {
    Text before = {passage->text.data, (size_t)(byte - passage->text.data)};
    if (before.size && byte[-1] == '\r' && byte[0] == '\n')
        before.size--;
    return passage->first_line + count_lines(before);
}

bool passage_check_utf8(const Passage *passage, Error *error) {
    size_t at = utf8_kernels()->valid_prefix(passage->text);
    return at == passage->text.size ||
           FAIL_WITH_FLAG(error,
                          "line %" PRIu64
                          " is not valid UTF-8; name the text's encoding with --encoding, "
                          "as in --encoding windows-1252",
                          passage_line(passage, passage->text.data + at));
}
