#!/usr/bin/env python3
"""Checks that each source file and each header compiles by itself, outside the unit that the build puts it in.

Usage: scripts/compile_alone.py BUILD_FOLDER [FILE_OR_FOLDER...]

A file that passed is skipped until it, or one of the project's headers that it includes, changes.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

SRC = Path(__file__).resolve().parent.parent / "src"
COMPILER = ["clang++-22", "-std=c++23", "-w", "-fno-caret-diagnostics", f"-I{SRC}"]
# Reading these takes most of a file's time, so they are precompiled, the largest first. A file gets one only if it
# includes that header anyway, so no missing #include is hidden.
PRECOMPILED = [
    SRC / name
    for name in ("command/flags.hpp", "record/run.hpp", "formats/codec.hpp", "formats/json.hpp", "base/error.hpp")
]


def flags_by_source(build: Path) -> dict[Path, list[str]]:
    """The include paths and definitions of each source file, which are those of its unit."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        own = [word for word in words if word.startswith(("-I", "-D"))]
        own += [f"-isystem{words[place + 1]}" for place, word in enumerate(words) if word == "-isystem"]
        unit = Path(entry["file"])
        for source in re.findall(r'^#include "(.+\.cpp)"', unit.read_text(), re.M) or [unit]:
            flags[Path(source)] = own
    return flags


@cache
def reached_from(file: Path) -> frozenset[Path]:
    """The file, and each of the project's headers that it includes, directly or not."""
    headers = [SRC / name for name in re.findall(r'^#include "(\w+/.+)"', file.read_text(), re.M)]
    return frozenset({file}.union(*(reached_from(header) for header in headers if header.exists())))


@cache
def fingerprint(file: Path) -> str:
    return hashlib.sha256(b"".join(part.read_bytes() for part in sorted(reached_from(file)))).hexdigest()


def precompiled_header_for(file: Path) -> Path | None:
    return next((header for header in PRECOMPILED if header in reached_from(file) - {file}), None)


def is_checked_with_its_source(file: Path) -> bool:
    """A header needs no check of its own where its source file begins with it, and is compiled in the same way."""
    source = file.with_suffix(".cpp")
    if source == file or not source.exists() or precompiled_header_for(source) != precompiled_header_for(file):
        return False
    return source.read_text().startswith(f'#include "{file.relative_to(SRC)}"')


class Checker:
    def __init__(self, build: Path) -> None:
        self.flags = flags_by_source(build)
        self.folder = build / "compiled-alone"
        self.folder.mkdir(exist_ok=True)

    def precompiled(self, header: Path) -> Path:
        return self.folder / f"{fingerprint(header)}.pch"

    def precompile(self, header: Path) -> None:
        if self.precompiled(header).exists():
            return
        flags = ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp", "-x", "c++-header"]
        subprocess.run([*COMPILER, *flags, header, "-o", self.precompiled(header)], check=True)

    def errors_of(self, file: Path) -> str:
        passed = self.folder / f"{fingerprint(file)}.passed"
        if passed.exists():
            return ""
        command: list[str | Path] = [*COMPILER, *self.flags.get(file, []), "-fsyntax-only", "-x", "c++", file]
        if header := precompiled_header_for(file):
            command += ["-include-pch", self.precompiled(header)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            return done.stderr or f"{file}: the compiler exited with {done.returncode}\n"
        passed.touch()
        return ""


def main() -> int:
    checker = Checker(Path(sys.argv[1]))
    places = [Path(name).resolve() for name in sys.argv[2:]] or [SRC]
    files = [file for file in sorted(SRC.rglob("*.?pp")) if any(map(file.is_relative_to, places))]
    files = [file for file in files if not is_checked_with_its_source(file)]
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        list(pool.map(checker.precompile, PRECOMPILED))
        errors = "".join(pool.map(checker.errors_of, files))
    print(errors, end="", file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
