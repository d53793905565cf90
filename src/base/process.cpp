#include "base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstring>

#include "base/error.hpp"
#include "base/interrupt.hpp"

namespace tokdyno {
namespace {

constexpr int kHeld = 3;

// Ends the process group in $note: politely, and after ten seconds by force. A zombie may never be reaped, so it counts
// as gone once it has no other threads, which could still be freeing a GPU.
constexpr std::string_view kEndGroup = R"sh(
alive() { kill -0 "-$note" 2>/dev/null &&
  grep -qsE "\) ([^Z] [0-9]+ $note |Z [0-9]+ $note( [^ ]+){14} ([2-9]|1[0-9]))" /proc/[0-9]*/stat; }
await() { n=0; while alive && [ $n -lt "$1" ]; do sleep 0.05; n=$((n + 1)); done; }
if alive; then kill -TERM "-$note" 2>/dev/null; await 200; fi
if alive; then kill -KILL "-$note" 2>/dev/null; await 100; fi
)sh";

struct Pipe {
  Descriptor read;
  Descriptor write;
};

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) refuse("cannot make a pipe: {}", last_error());
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::vector<char*> c_strings(Strings& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// `streams` become the child's descriptors 0 to 3, with /dev/null for -1. The child itself writes its id to
// `report_to`, so there is no moment at which it runs and its janitor does not know it.
int spawn(const Command& command, std::array<int, 4> streams, int report_to) {
  Strings words = command.words;
  const auto program = find_program(words.at(0));
  if (!program) refuse("cannot run {}: there is no such program", words[0]);
  Strings variables;
  for (const auto& [name, value] : command.variables.value_or(environment())) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  const auto argv = c_strings(words);
  const auto envp = c_strings(variables);

  const int pid = fork();
  if (pid < 0) refuse("cannot run {}: {}", words[0], last_error());
  if (pid > 0) return pid;

  setsid();
  if (report_to >= 0) {
    std::array<char, 16> line{};
    char* end = std::to_chars(line.data(), line.data() + line.size() - 1, getpid()).ptr;
    *end++ = '\n';
    if (write(report_to, line.data(), static_cast<std::size_t>(end - line.data())) < 0) _exit(126);
  }
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_DFL);
  for (int& stream : streams) stream = fcntl(stream >= 0 ? stream : open("/dev/null", O_RDWR), F_DUPFD, kHeld + 1);
  for (int target = 0; target <= kHeld; ++target) dup2(streams[static_cast<std::size_t>(target)], target);
  closefrom(kHeld + 1);
  if (command.folder.empty() || chdir(command.folder.c_str()) == 0) execve(program->c_str(), argv.data(), envp.data());
  _exit(126);
}

std::optional<int> reap(int pid, int options) {
  int status = 0;
  if (waitpid(pid, &status, options) != pid) return std::nullopt;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

std::string ending_script(const Command& command) {
  std::string script = "[ -n \"$note\" ] || exit\n";  // it never started
  if (!command.stop_script.empty()) {
    script += fmt::format(
        "(cd {} && timeout 120 sh -c {} >/dev/null 2>&1 || echo \"tokdyno: the config's stop command exited with "
        "status $?, "
        "so its server may still be running\" >&2)",
        shell_quote((command.folder / ".").string()), shell_quote(command.stop_script));
  }
  return script + std::string(kEndGroup);
}

}  // namespace

Janitor::Janitor(const std::string& script, int holds, const std::optional<Environment>& variables, Wait wait)
    : wait_(wait) {
  Pipe pipe = make_pipe();
  // The script runs without the held descriptor, or a daemon that it starts would hold it for ever. It travels in the
  // environment so that `pkill -f` on words within it does not hit the janitor.
  Command shell{.words = {"/bin/sh", "-c",
                          R"(job=$JANITOR_JOB; unset JANITOR_JOB; read -r note; read -r _; (eval "$job") 3>&-; exit)"},
                .variables = variables.value_or(environment())};
  (*shell.variables)["JANITOR_JOB"] = script;
  pid_ = spawn(shell, {pipe.read.get(), -1, wait == Wait::to_the_end ? STDERR_FILENO : -1, holds}, -1);
  pipe_ = std::move(pipe.write);
}

Janitor::~Janitor() {
  start_now();
  if (wait_ == Wait::to_the_end) {
    reap(pid_, 0);
    return;
  }
  for (const Nanos deadline = now() + 10 * kSecond; !reap(pid_, WNOHANG) && now() < deadline;)
    sleep_for(5 * kMillisecond);
}

Child::Child(const Command& command, int output, int input)
    : janitor_(ending_script(command), command.holds, command.variables),
      pid_(spawn(command, {input, output, output, -1}, janitor_.pipe())) {
  if (command.on_start) command.on_start(pid_);
}

Child::~Child() {
  janitor_.start_now();
  if (!status_) reap(pid_, 0);
}

std::optional<int> Child::status() {
  if (!status_) status_ = reap(pid_, WNOHANG);
  return status_;
}

std::string describe_status(int status) {
  if (status <= 128) return fmt::format("exited with status {}", status);
  return fmt::format("was killed by signal {} ({})", status - 128, strsignal(status - 128));
}

Path own_program() {
  std::error_code unknown;
  return fs::read_symlink("/proc/self/exe", unknown);
}

Descriptor open_log(const Path& file) {
  Descriptor log(open(file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!log) refuse("cannot write {}: {}", file.string(), last_error());
  return log;
}

int run_lines(const Command& command, Nanos silence, const LineHandler& on_line) {
  Pipe pipe = make_pipe();
  Child child(command, pipe.write.get());
  pipe.write = Descriptor();
  std::string pending;
  std::array<char, 16384> block{};
  bool ended = false;
  const Nanos began = now();
  for (Nanos heard = now(); true;) {
    throw_if_interrupted();
    if (command.time_limit && now() - began > *command.time_limit)
      fail("{} did not end within {}, and was stopped", command.words[0],
           format_duration(to_seconds(*command.time_limit)));
    if (now() - heard > silence) {
      fail("{} printed nothing for {}, and was stopped", command.words[0], format_duration(to_seconds(silence)));
    }
    pollfd readable{.fd = pipe.read.get(), .events = POLLIN};
    if (poll(&readable, 1, ended ? 0 : 100) <= 0) {
      if (ended) break;  // a descendant still has the pipe open
      ended = child.status().has_value();
      continue;
    }
    const auto size = read(pipe.read.get(), block.data(), block.size());
    if (size <= 0 && child.status()) break;
    if (size <= 0) {
      sleep_for(kMillisecond);
      continue;
    }
    heard = now();
    for (const char c : std::string_view(block.data(), static_cast<std::size_t>(size))) {
      if (c != '\n' && c != '\r') pending += c;
      if (c == '\n' || c == '\r' || std::ssize(pending) >= kMiB) on_line(std::exchange(pending, {}), heard);
    }
  }
  if (!pending.empty()) on_line(pending, now());
  return child.status().value_or(1);
}

Output run_captured(const Command& command, Nanos silence) {
  Output output;
  output.status = run_lines(command, silence, [&](std::string_view line, Nanos /*arrived*/) {
    if (std::ssize(output.text) > 64 * kMiB) fail("{} printed more than 64 MiB, and was stopped", command.words[0]);
    (output.text += line) += '\n';
  });
  return output;
}

}  // namespace tokdyno
