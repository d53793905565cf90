"""The rules of docs/architecture.md that the compiler does not enforce."""

import re

from harness import ROOT

SRC = ROOT / "src"
FOLDERS = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/architecture.md").read_text(), re.M)
CODE = {
    file.relative_to(SRC).as_posix(): re.sub(r"(^|\s)//.*", "", file.read_text())
    for file in SRC.rglob("*")
    if file.is_file()
}
INCLUDES = [(file, name) for file, code in CODE.items() for name in re.findall(r'^#include [<"](.+?)[>"]', code, re.M)]


def folder_of(path):
    return path.split("/")[0]


def lines_matching(pattern, but_in=()):
    return [
        f"{file}: {line.strip()}"
        for file, code in CODE.items()
        for line in code.splitlines()
        if re.search(pattern, line) and not file.startswith(tuple(but_in))
    ]


def test_a_folder_includes_only_from_those_above_it():
    assert sorted(FOLDERS) == sorted(folder.name for folder in SRC.iterdir())
    upward = [
        (file, name)
        for file, name in INCLUDES
        if "/" in name and folder_of(name) in FOLDERS[FOLDERS.index(folder_of(file)) + 1 :]
    ]
    assert {name for _, name in upward} == {"kinds/run_kind.hpp"}


def test_asio_stays_inside_net():
    asio = r"boost/(asio|beast)|net/(loop_state|stamped_socket)"
    assert {folder_of(file) for file, name in INCLUDES if re.match(asio, name)} == {"net"}


def test_linux_stays_in_os_the_sensors_and_the_sandbox():
    places = ["os/linux/", "host/sensors/", "kinds/eval/sandbox/"]
    headers = r"(sys|linux|netinet|arpa)/|(unistd|fcntl|dlfcn|poll|sched|pwd|signal|spawn)\.h|csignal|os/linux/"
    calls = r"(fork|exec[lv]\w*|waitpid|kill|getpid|getuid|setsid|ioctl|setsockopt|sysconf|popen|system|timegm)\("
    for pattern in (rf'#include [<"]({headers})', rf"(?<![\w.>])({calls})", r'"/(proc|sys|dev|tmp|bin)\b'):
        assert lines_matching(pattern), "the pattern should find the system's own code"
        assert lines_matching(pattern, but_in=places) == []


def test_the_only_shell_programs_are_the_users_own():
    assert [folder_of(line) for line in lines_matching(r'"(/bin/)?(ba)?sh", *"-c"')] == ["os"]
    assert lines_matching(r'shell_words\((fmt::format|R?")|R"sh\(|2>/dev/null') == []


def test_hardly_any_line_compares_a_runs_kind_with_a_literal():
    names = "|".join(folder.name for folder in (SRC / "kinds").iterdir() if folder.is_dir())
    assert len(lines_matching(rf'kind *[!=]= *"({names})"|"({names})" *[!=]= *\S*kind\b')) <= 5


def test_only_an_engines_own_files_test_its_name():
    names = r"llama\.cpp|llamacpp|ollama|vllm|sglang|llama-swap|lm-studio|openai"
    own_files = [f"engine/{name}" for name in ("llama_", "ollama", "vllm", "sglang", "lm_studio", "openai")]
    comparison = rf'[!=]= *"({names})"'
    assert lines_matching(comparison), "the pattern should find the engines' own tests"
    assert lines_matching(comparison, but_in=own_files) == []


def test_no_code_branches_on_the_words_of_its_own_errors():
    assert lines_matching(r"contains\((lower\()?\w+\.what\(\)") == []


def test_no_two_headers_define_a_type_of_one_name():
    """The linker would silently take one's member functions for the other's."""
    types = [
        name
        for file in SRC.rglob("*.hpp")
        if file.name != "nvml_api.hpp"
        for name in re.findall(r"(?m)^(?:struct|class) (\w+)(?: final)?(?: : [^{]*)? \{", file.read_text())
    ]
    assert len(types) > 100 and [name for name in set(types) if types.count(name) > 1] == []
