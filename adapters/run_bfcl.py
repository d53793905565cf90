"""BFCL's own conversations and grader. Runs in the sandbox, since BFCL hands the model's text to eval()."""

import hashlib
import json
import os
import sys
from typing import Any

import httpx
from channel import Json, do_without, model_text_runs, receive, send, serve
from confine import confine
from guarded_eval import guarded_eval

os.environ |= {"BFCL_PROJECT_ROOT": "/tmp", "OPENAI_API_KEY": "none"}
do_without("anthropic", "boto3", "cohere", "datamodel_code_generator", "google", "mistralai", "qwen_agent", "writerai")

import openai.resources.chat  # noqa: E402  Loaded once here, and not in every job.
from bfcl_eval.constants.enums import Language, ReturnFormat  # noqa: E402
from bfcl_eval.constants.model_config import MODEL_CONFIG_MAPPING, ModelConfig  # noqa: E402
from bfcl_eval.eval_checker import eval_runner  # noqa: E402
from bfcl_eval.model_handler.api_inference.openai_completion import OpenAICompletionsHandler  # noqa: E402
from bfcl_eval.utils import load_dataset_entry, load_ground_truth_entry, make_json_serializable  # noqa: E402

CATEGORIES = ["simple_python", "multiple", "parallel", "parallel_multiple", "multi_turn_base"]


def through_the_meter(request: httpx.Request) -> httpx.Response:
    send({"ask": json.loads(request.content)})
    reply = receive()
    model_text_runs()
    return httpx.Response(reply["status"], json=reply["body"])


def handler_for(mode: str) -> Any:
    # The name must hold neither "FC" nor an underscore: BFCL reads meaning into both.
    native = mode == "native"
    MODEL_CONFIG_MAPPING[mode] = ModelConfig(
        mode, mode, "", "", "", OpenAICompletionsHandler, is_fc_model=native, underscore_to_dot=native
    )
    handler = eval_runner.get_handler(mode)
    client = httpx.Client(transport=httpx.MockTransport(through_the_meter))
    handler.client = openai.OpenAI(base_url="http://meter/v1", max_retries=0, http_client=client)
    return handler


def by_id(load: Any, **how: bool) -> dict[str, Any]:
    return {entry["id"]: entry for category in CATEGORIES for entry in load(category, **how)}


HANDLERS = {mode: handler_for(mode) for mode in ("native", "prompting")}
ASKED = by_id(load_dataset_entry)
GRADED = by_id(load_dataset_entry, include_language_specific_hint=False)
TRUTH = by_id(load_ground_truth_entry)


def category_of(case: str) -> str:
    return case.rsplit("_", 1)[0]


def cases(_: Json) -> list[Json]:
    def digest(case: str) -> str:
        return hashlib.sha256(json.dumps([ASKED[case], TRUTH[case]], sort_keys=True).encode()).hexdigest()

    return [{"id": case, "category": category_of(case), "sha256": digest(case)} for case in ASKED]


def solve(job: Json) -> Any:
    try:
        return make_json_serializable(HANDLERS[job["mode"]].inference(ASKED[job["id"]], False, True)[0])
    except Exception as error:  # BFCL's own runner grades the message; the meter knows if the engine was at fault
        return f"Error during inference: {error}"


def grade(job: Json) -> Json:
    case, mode = job["id"], job["mode"]
    given = (HANDLERS[mode], case, job["answer"], TRUTH[case]["ground_truth"], GRADED[case], mode, category_of(case))
    model_text_runs()
    if case.startswith("multi_turn"):
        verdict = eval_runner._evaluate_single_multi_turn_entry(*given)
    else:
        verdict = eval_runner._evaluate_single_ast_entry(*given, Language.PYTHON, ReturnFormat.PYTHON)
    return {"passed": bool(verdict["valid"])}


for name, module in list(sys.modules.items()):
    if name.startswith("bfcl_eval."):
        vars(module)["eval"] = guarded_eval
confine()
serve(cases, solve, grade)
