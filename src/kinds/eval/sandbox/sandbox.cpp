#include "kinds/eval/sandbox/sandbox.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/child.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kScratchBytes = 256 * kMiB;
constexpr int kMostProcesses = 64;

Strings bubblewrap_showing(const std::string& program, const std::vector<Path>& readable) {
  Strings words{program, "--die-with-parent", "--ro-bind", "/usr", "/usr"};
  for (const char* folder : {"/bin", "/lib", "/lib64"}) {
    if (fs::is_symlink(folder)) {
      append(words, {"--symlink", fs::read_symlink(folder), folder});
    } else {
      append(words, {"--ro-bind-try", folder, folder});
    }
  }
  const std::string size = std::to_string(kScratchBytes);
  append(words, {"--dev", "/dev", "--size", size, "--tmpfs", "/dev/shm", "--size", size, "--perms", "1777", "--tmpfs",
                 "/tmp"});
  // Made first, since a mount would make the folders above it private to their owner.
  for (const Path& folder : readable) append(words, {"--dir", folder, "--ro-bind", folder, folder});
  return words;
}

}  // namespace

Command sandboxed(const Command& command, const std::vector<Path>& readable) {
  const std::string bwrap = find_program("bwrap").value_or("bwrap");
  Strings words;
  // The limit on processes does not bind root. So root first becomes nobody, in an outer layer that keeps the
  // readable folders within nobody's reach.
  if (is_root()) {
    words = bubblewrap_showing(bwrap, readable);
    append(words, {"--ro-bind", fs::canonical(bwrap), "/bwrap", "--bind", "/proc", "/proc", "--cap-add", "CAP_SETUID",
                   "--cap-add", "CAP_SETGID", "--chdir", "/", "setpriv", "--reuid=65534", "--regid=65534",
                   "--clear-groups", "--inh-caps=-all"});
  }
  append(words, bubblewrap_showing(words.empty() ? bwrap : "/bwrap", readable));
  append(words, {"--unshare-all",
                 "--unshare-user",
                 "--disable-userns",
                 "--as-pid-1",  // else bubblewrap's own first process would hold our socket, in the program's reach
                 "--cap-drop",
                 "ALL",
                 "--hostname",
                 "sandbox",
                 "--proc",
                 "/proc",
                 "--remount-ro",
                 "/dev",
                 "--remount-ro",
                 "/",
                 "--setenv",
                 "HOME",
                 "/tmp",
                 "--chdir",
                 command.folder.empty() ? "/tmp" : command.folder,
                 "prlimit",
                 fmt::format("--as={}", kSandboxProcessMemory),
                 fmt::format("--nproc={}", kMostProcesses),
                 fmt::format("--fsize={}", kScratchBytes),
                 "--nofile=256",
                 "--core=0"});
  append(words, command.words);
  return {.words = std::move(words),
          .variables = command.variables.value_or(Environment{{"PATH", "/usr/bin:/bin"}}),
          .folder = "/"};
}

void require_sandbox(std::string_view benchmark) {
  if (!find_program("bwrap")) refuse("{} runs the model's code, and only in a sandbox. Install bubblewrap.", benchmark);
  const Output trial = run_captured(sandboxed({.words = {"echo", "inside"}}, {}));
  if (trial.status == 0 && trial.text == "inside\n") return;
  refuse(
      "{} runs the model's code, and the sandbox does not work here: {}\nIt needs bubblewrap 0.8 or later, and "
      "unprivileged user "
      "namespaces. docs/evals.md has the steps for Ubuntu and for containers.",
      benchmark, excerpt(trial.text));
}

}  // namespace tokdyno
