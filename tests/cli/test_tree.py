"""The rules of docs/architecture.md that the compiler does not enforce."""

import re

from harness import ROOT

LAYERS = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/architecture.md").read_text(), re.M)
INCLUDES = [
    (file.relative_to(ROOT / "src"), name)
    for file in (ROOT / "src").glob("*/*")
    for name in re.findall(r'^#include [<"](.+)[>"]', file.read_text(), re.M)
]


def test_a_folder_includes_only_from_those_above_it():
    assert sorted(LAYERS) == sorted(folder.name for folder in (ROOT / "src").iterdir())
    upward = [
        (file, name)
        for file, name in INCLUDES
        if name.split("/")[0] in LAYERS[LAYERS.index(file.parts[0]) + 1 :] and "/" in name
    ]
    assert upward == []


def test_asio_stays_inside_net_and_system_calls_in_the_lowest_folders():
    def users(pattern):
        return {file.parts[0] for file, name in INCLUDES if re.match(pattern, name)}

    assert users(r"boost/(asio|beast)|net/(loop_state|stamped_socket)") == {"net"}
    assert users(r"(sys|linux|netinet)/|(unistd|fcntl|dlfcn|poll|sched)\.h") == {"base", "net", "host"}
