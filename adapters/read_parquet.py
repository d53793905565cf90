"""Writes a Parquet file as JSON lines. Usage: read_parquet.py FROM TO"""

import json
import sys

import pyarrow.parquet

with open(sys.argv[2], "w", encoding="utf-8") as lines:
    for row in pyarrow.parquet.read_table(sys.argv[1]).to_pylist():
        print(json.dumps(row, default=str), file=lines)
