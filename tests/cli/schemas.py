"""Checks files against docs/schemas, and more strictly than a reader should: an unlisted field is an error."""

import functools
import json
from pathlib import Path

import jsonschema_rs

FOLDER = Path(__file__).resolve().parents[2] / "docs/schemas"


@functools.cache
def validator(name):
    def close(part):
        return {"additionalProperties": False} | part if part.get("type") == "object" and "properties" in part else part

    return jsonschema_rs.validator_for(json.loads((FOLDER / f"{name}.json").read_text(), object_hook=close))


def validate_run(run, folder):
    validator("run").validate(run)
    for file in folder.glob("*.jsonl"):
        for line in file.read_bytes().splitlines():
            validator(file.stem).validate(json.loads(line))
