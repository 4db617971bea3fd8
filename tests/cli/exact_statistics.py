"""Means, deviations and quantiles by the rules of docs/counters.md.

Each takes a list of pairs: a number that is not NULL, and how often it occurs.
"""

import math
from fractions import Fraction


def size_of(pairs):
    return sum(weight for _, weight in pairs)


def is_finite(value):
    return not isinstance(value, float) or math.isfinite(value)


def mean(pairs):
    if not all(is_finite(value) for value, _ in pairs):
        return sum(value for value, _ in pairs if not is_finite(value))
    return float(sum(Fraction(v) * w for v, w in pairs) / size_of(pairs)) if pairs else None


def nearest_root(square):
    """A last bit that is set where the root is not exact lets one rounding do."""
    bits = 80 + max(0, square.denominator.bit_length() - square.numerator.bit_length())
    scaled = square * 4**bits
    root = math.isqrt(math.floor(scaled))
    try:
        return float(Fraction(root | (root * root != scaled), 2**bits))
    except OverflowError:
        return math.inf


def deviation(pairs):
    count = size_of(pairs)
    if count < 2:
        return None
    if not all(is_finite(value) for value, _ in pairs):
        return math.nan
    middle = sum(Fraction(v) * w for v, w in pairs) / count
    return nearest_root(sum((Fraction(v) - middle) ** 2 * w for v, w in pairs) / (count - 1))


def neighbours(pairs, fraction):
    """The two values that a quantile lies between, and how far along it is."""
    position = (size_of(pairs) - 1) * fraction
    ranks, found, seen = [math.floor(position), math.ceil(position)], [], 0
    for value, weight in sorted(pairs, key=lambda pair: (pair[0] != pair[0], pair[0])):
        seen += weight
        while len(found) < 2 and ranks[len(found)] < seen:
            found.append(value + 0.0 if isinstance(value, float) else value)
    return *found, position - ranks[0]


def between_floats(low, high, share):
    low, high = float(low), float(high)
    if low == high or not share:
        return low
    if not math.isfinite(low) or not math.isfinite(high):
        return low * (1 - share) + high * share
    return float(Fraction(low) * Fraction(1 - share) + Fraction(high * share))


def between_decimals(low, high, share):
    """Of unscaled values, as is the next."""
    if max(abs(low), abs(high)) < 2**50:
        return int(min(max(between_floats(low, high, share), low), high))
    return low + (high - low) * int(share * 2**64) // 2**64


def between_times(low, high, share):
    return low + ((high - low) * int(share * 2**64) + 2**63) // 2**64
