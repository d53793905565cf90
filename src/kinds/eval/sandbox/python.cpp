#include "kinds/eval/sandbox/python.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "embedded.hpp"
#include "os/child.hpp"
#include "os/console.hpp"
#include "os/file_hash.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace tokdyno {
namespace {

constexpr const char* kUv = "uv==0.14.1";

const Path& adapters_folder() {
  static const Path folder = [] {
    std::string all;
    for (const auto& [name, text] : embedded::adapters) all += text;
    Path place = evals_folder() / "adapters" / short_hash(all);
    for (const auto& [name, text] : embedded::adapters) {
      if (read_if_present(place / name) != text) write_atomically(place / name, text);
    }
    return place;
  }();
  return folder;
}

Output attempt(const Strings& words) {
  Command command{.words = words, .variables = environment(), .folder = evals_folder()};
  (*command.variables)["UV_PYTHON_INSTALL_DIR"] = evals_folder() / "python" / "uv";
  Output output;
  output.status = run_lines(command, 900 * kSecond, [&](std::string_view line, Nanos /*arrived*/) {
    show_progress(std::string(line));
    output.text += line;
    output.text += '\n';
  });
  show_progress("");
  return output;
}

void install(const Strings& words, std::string_view what) {
  const Output output = attempt(words);
  if (output.status != 0) refuse("cannot install {}:\n{}", what, last_lines(output.text, 12));
}

std::string uv_program() {
  if (const auto own = find_program("uv")) return *own;
  const Path folder = evals_folder() / "uv";
  if (is_file(folder / "bin/uv")) return folder / "bin/uv";
  const char* what = "uv. Put uv on PATH, or install python3-venv";
  if (!find_program("python3")) refuse("cannot install {}.", what);
  install({"python3", "-m", "venv", "--clear", folder}, what);
  install({folder / "bin/pip", "install", kUv}, what);
  return folder / "bin/uv";
}

void install_packages(const Path& folder, const std::string& python, const std::string& name) {
  const std::string what = "the Python packages for " + name;
  install({uv_program(), "venv", "--clear", "--python", python, folder}, what);
  install({uv_program(), "pip", "install", "--python", folder, "--no-deps", "--require-hashes", "--compile-bytecode",
           "--requirements", adapters_folder() / (name + ".lock")},
          what);
}

// Installs a Python of tokdyno's own. The user's is never used, so that the sandbox can mount its whole folder.
Path base_python() {
  const Path folder = evals_folder() / "python";
  const Path note = folder / "program";
  if (const auto known = read_if_present(note); known && is_file(folder / *known)) return folder / *known;
  say("Installing Python 3.12.");
  Path program = folder / "conda/bin/python3.12";
  if (attempt({uv_program(), "python", "install", "--no-bin", "3.12"}).status == 0) {
    for (const Path& build : list_folder(folder / "uv")) {
      if (is_file(build / "bin/python3.12")) program = build / "bin/python3.12";
    }
  } else {
    const Path helper = evals_folder() / "conda";
    install_packages(helper, "python3", "conda");
    install({helper / "bin/python", adapters_folder() / "conda_install.py", folder / "conda", helper / "packages",
             "python 3.12.*"},
            "Python 3.12, by uv or from conda-forge");
    fs::remove_all(helper);
  }
  write_atomically(note, program.lexically_relative(folder).string());
  return program;
}

}  // namespace

Path evals_folder() { return fs::absolute(cache_folder() / "evals"); }

Python::Python(const std::string& name) {
  const Descriptor turn = lock_file(evals_folder() / "lock");
  environment_ = evals_folder() / "environments" /
                 fmt::format("{}-{}", name, file_sha256(adapters_folder() / (name + ".lock")).substr(0, 12));
  // An environment holds its own path, so one in a cache that has moved is built again.
  if (read_if_present(environment_ / "built") == environment_.string() && is_file(environment_ / "bin/python")) return;
  const Path python = base_python();
  say(fmt::format("Building the Python environment for {}. This happens once.", name));
  install_packages(environment_, python, name);
  write_file(environment_ / "built", environment_.string());
}

Command Python::command(const std::string& script, const Strings& arguments) const {
  Command command{
      .words = {environment_ / "bin/python", "-B", "-s", "-X", "utf8", adapters_folder() / script},
      .variables = Environment{{"PATH", "/usr/bin:/bin"}, {"OPENBLAS_NUM_THREADS", "1"}, {"PYTHONHASHSEED", "0"}}};
  append(command.words, arguments);
  return command;
}

std::vector<Path> Python::folders() const { return {evals_folder() / "python", environment_, adapters_folder()}; }

}  // namespace tokdyno
