"""`uniqueString` and `guid`, which must give the very names that Azure gives."""

import struct
import uuid

_WORD = 0xFFFFFFFF
_FIRST, _SECOND = 0x239B961B, 0xAB0E9789
_GUID_NAMESPACE = uuid.UUID("11fb06fb-712d-4ddd-98c7-e71bbd588830")


def guid(*parts: str) -> str:
    return str(uuid.uuid5(_GUID_NAMESPACE, "-".join(parts)))


def unique_string(*parts: str) -> str:
    value = _murmur64("-".join(parts).encode()) << 1
    return "".join("abcdefghijklmnopqrstuvwxyz234567"[value >> shift & 31] for shift in range(60, -1, -5))


def _murmur64(data: bytes) -> int:
    """A variant of MurmurHash3 with two 32-bit lanes, which no library offers."""
    low = high = 0
    whole = len(data) // 8 * 8
    for one, two in struct.iter_unpack("<II", data[:whole]):
        low = ((_rotated(low ^ _rotated(one * _FIRST, 15) * _SECOND, 19) + high) * 5 + 0x561CCD1B) & _WORD
        high = ((_rotated(high ^ _rotated(two * _SECOND, 17) * _FIRST, 13) + low) * 5 + 0x0BCAA747) & _WORD
    one, two = struct.unpack("<II", data[whole:].ljust(8, b"\0"))
    low ^= _rotated(one * _FIRST, 15) * _SECOND ^ len(data)
    high ^= _rotated(two * _SECOND, 17) * _FIRST ^ len(data)
    low, high = _mixed(low + high), _mixed(low + 2 * high)
    return ((low + 2 * high) & _WORD) << 32 | (low + high) & _WORD


def _rotated(value: int, bits: int) -> int:
    value &= _WORD
    return (value << bits | value >> 32 - bits) & _WORD


def _mixed(value: int) -> int:
    value &= _WORD
    value = (value ^ value >> 16) * 0x85EBCA6B & _WORD
    value = (value ^ value >> 13) * 0xC2B2AE35 & _WORD
    return value ^ value >> 16
