// Amounts, as people read them.
#pragma once

typedef struct Quantity {
    char text[32];
} Quantity;

// "512 B", "1.5 GB"; "12 rows", "3.4 M rows". Each step is 1,000.
Quantity quantity_of_bytes(double bytes);
Quantity quantity_of_rows(double rows);

// "0.4 ms", "2.35 s".
Quantity quantity_of_seconds(double seconds);

// Like `0:07` or `1:02:03`.
Quantity quantity_on_clock(double seconds);
