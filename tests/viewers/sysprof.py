#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""usage: sysprof.py FILE

Reads a capture with Sysprof's library, which also names the addresses. Prints a line for each
record: "sample" and its frames from the innermost out, "mark", "counter" or "process".
"""
import ctypes
import struct
import sys
from ctypes import byref, c_char_p, c_int, c_int64, c_uint64, c_void_p

SAMPLE, PROCESS, JIT_MAP, DEFINE_COUNTERS, SET_COUNTERS, MARK = 2, 4, 7, 8, 9, 10
USER_CONTEXT = 3
HEADER_SIZE = 24

library = ctypes.CDLL("libsysprof-4.so")


def call(name, *arguments, returns=c_void_p):
    function = getattr(library, "sysprof_" + name)
    function.restype = returns
    result = function(*arguments)
    return c_void_p(result) if returns is c_void_p else result


def read(kind):
    record = call("capture_reader_read_" + kind, reader)
    if not record:
        sys.exit(f"Sysprof refuses a {kind} record")
    (size,) = struct.unpack("H", ctypes.string_at(record, 2))
    return ctypes.string_at(record, size)[HEADER_SIZE:]


def text(data):
    return data.split(b"\0")[0].decode()


def resolve(address):
    return call("symbol_resolver_resolve_with_context", resolver, c_int64(0), 0, USER_CONTEXT,
                c_uint64(address), byref(c_int()), returns=c_char_p).decode()


sys.stdout.reconfigure(encoding="utf-8")
reader = call("capture_reader_new", sys.argv[1].encode())
if not reader:
    sys.exit("Sysprof cannot open it")
resolver = call("jitmap_symbol_resolver_new")
call("symbol_resolver_load", resolver, reader)
call("capture_reader_reset", reader)

counters = {}
kind = c_int()
while call("capture_reader_peek_type", reader, byref(kind), returns=ctypes.c_bool):
    if kind.value == SAMPLE:
        body = read("sample")
        (depth,) = struct.unpack_from("H", body)
        print("sample", *map(resolve, struct.unpack_from(f"{depth}Q", body, 8)), sep="\t")
    elif kind.value == MARK:
        duration, group, name = struct.unpack_from("q24s40s", body := read("mark"))
        print("mark", text(group), text(name), duration, text(body[72:]), sep="\t")
    elif kind.value == DEFINE_COUNTERS:
        name, number = struct.unpack_from("8x32x32s52xI", read("counter_define"))
        counters[number & 0xFFFFFF] = text(name)
    elif kind.value == SET_COUNTERS:
        number, value = struct.unpack_from("8xI28xd", read("counter_set"))
        print("counter", counters[number], value, sep="\t")
    elif kind.value == PROCESS:
        print("process", text(read("process")), sep="\t")
    elif kind.value == JIT_MAP:
        read("jitmap")
    else:
        sys.exit(f"a record of type {kind.value}")
