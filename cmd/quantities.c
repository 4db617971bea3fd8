#include "cmd/quantities.h"

#include <stdio.h>

#include "host/base/common.h"

static Quantity scaled(double amount, const char *gap, const char *unit) {
    Quantity quantity;
    if (amount < 1000) {
        (void)snprintf(quantity.text, sizeof quantity.text, "%.0f %s", amount, unit);
        return quantity;
    }
    const char *prefix = "kMGTPE";
    for (; (amount /= 1000) >= 1000 && prefix[1]; prefix++) {
    }
    (void)snprintf(quantity.text, sizeof quantity.text, "%.1f %c%s%s", amount, *prefix, gap, unit);
    return quantity;
}

Quantity quantity_of_bytes(double bytes) {
    return scaled(bytes, "", "B");
}

Quantity quantity_of_rows(double rows) {
    return scaled(rows, " ", "rows");
}

Quantity quantity_of_seconds(double seconds) {
    Quantity quantity;
    if (seconds < 1)
        (void)snprintf(quantity.text, sizeof quantity.text, "%.1f ms", seconds * 1000);
    else
        (void)snprintf(quantity.text, sizeof quantity.text, "%.2f s", seconds);
    return quantity;
}

Quantity quantity_on_clock(double seconds) {
    Quantity quantity;
    unsigned whole = (unsigned)MIN(seconds, 1e9);
    if (whole < 3600)
        (void)snprintf(quantity.text, sizeof quantity.text, "%u:%02u", whole / 60, whole % 60);
    else
        (void)snprintf(quantity.text, sizeof quantity.text, "%u:%02u:%02u", whole / 3600,
                       whole / 60 % 60, whole % 60);
    return quantity;
}
