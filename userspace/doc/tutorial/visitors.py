# SPDX-License-Identifier: GPL-2.0-only
"""Counts the visitors in a made-up web log, more slowly than it should."""
import json


def make_log() -> list[str]:
    return [json.dumps({"user": f"user{n * 7919 % 3001}", "page": n % 50}) for n in range(9000)]


def parse(lines: list[str]) -> list[str]:
    return [json.loads(line)["user"] for line in lines]


def count_visitors(users: list[str]) -> int:
    seen: list[str] = []
    for user in users:
        if user not in seen:
            seen.append(user)
    return len(seen)


print(count_visitors(parse(make_log())), "visitors")
