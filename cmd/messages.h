// Standard error: messages, and one status line that gives way to them. Any thread may call these.
#pragma once

// Prints `prefix` and `text` as a line. The text may quote an input, so control characters and
// invalid UTF-8 are shown as escapes, except for the line ends of a caret display.
void print_message(const char *prefix, const char *text);

// Replaces the status line, which is ASCII. "" erases it.
void print_status(const char *text);
