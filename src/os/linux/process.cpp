#include "os/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <cstring>
#include <utility>  // Boost 1.81's Asio forgets it

// Version 2 of Boost.Process needs Linux 5.3, and in Boost 1.81 it leaves descriptors open. So this is version 1.
#define BOOST_PROCESS_USE_STD_FS
#define BOOST_PROCESS_VERSION 1
#if __has_include(<boost/process/v1/child.hpp>)
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/env.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
#include <boost/process/v1/start_dir.hpp>
#else
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/start_dir.hpp>
#endif

#include "base/error.hpp"
#include "os/clock.hpp"
#include "os/files.hpp"
#include "os/process_info.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

namespace bp = boost::process;

constexpr int kSignalStatusBase = 128;
constexpr int kCannotRunStatus = 126;

// What a new process does between fork() and exec(). Other threads may have held locks at the fork, so it allocates
// nothing.
struct PrepareNewProcess : bp::extend::handler {
  Streams streams;
  int report_to;
  char* const* words;  // in place of bp::args, which cannot take an empty word

  template <class Executor>
  void on_exec_setup(Executor& executor) const {
    executor.cmd_line = words;
    setsid();
    if (report_to >= 0) report_own_pid();
    std::signal(SIGPIPE, SIG_DFL);
    std::signal(SIGXFSZ, SIG_DFL);
    arrange_descriptors();
  }

  template <class Executor>
  void on_exec_error(Executor& /*executor*/, const std::error_code& /*error*/) const {
    _exit(kCannotRunStatus);
  }

  void report_own_pid() const {
    std::array<char, 16> text{};
    const char* end = std::to_chars(text.data(), text.data() + text.size() - 1, getpid()).ptr;
    const auto with_nul = static_cast<std::size_t>(end - text.data()) + 1;
    if (write(report_to, text.data(), with_nul) < 0) _exit(kCannotRunStatus);
  }

  void arrange_descriptors() const {
    std::array sources{streams.input, streams.output, streams.error, streams.extra};
    const int count = sources.size();
    // All are first copied out of the way, since one may have the number that another is to get.
    for (int& source : sources) {
      if (source < 0) source = open("/dev/null", O_RDWR);
      source = fcntl(source, F_DUPFD, count);
    }
    for (int target = 0; target < count; ++target) dup2(sources[static_cast<std::size_t>(target)], target);
    closefrom(count);
  }
};

int status_from(int wait_status) {
  return WIFSIGNALED(wait_status) ? kSignalStatusBase + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

bool group_is_alive(int leader) {
  if (kill(-leader, 0) != 0) return false;
  return std::ranges::any_of(all_processes(), [&](int pid) {
    const auto state = state_of_process(pid);
    return state && state->group == leader && !state->has_ended;
  });
}

void signal_and_await(int leader, int signal, Nanos patience) {
  kill(-leader, signal);
  const Deadline deadline(real_clock(), patience);
  // The pause starts short because most programs end at once, and grows because each look walks all of /proc.
  constexpr Nanos kLongestPause = 50 * kMillisecond;
  Nanos pause = 2 * kMillisecond;
  while (group_is_alive(leader) && !deadline.has_passed()) {
    sleep_for(pause);
    pause = std::min(2 * pause, kLongestPause);
  }
}

}  // namespace

struct Process::Handle {
  bp::child child;
};

Process::Process(const Command& command, const Streams& streams, int report_to) {
  const std::string& name = command.words.at(0);
  const auto program = find_program(name);
  if (!program) refuse("cannot run {}: there is no such program", name);
  const Path folder = command.folder.empty() ? "." : command.folder;
  if (!is_folder(folder)) refuse("cannot run {}: there is no folder {}", name, folder.string());
  bp::environment variables;
  for (const auto& [variable, value] : command.variables.value_or(environment())) variables[variable] = value;
  Strings words = command.words;
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  try {
    handle_ = std::make_unique<Handle>(
        bp::child(bp::exe = program->string(), variables, bp::start_dir = folder.string(),
                  PrepareNewProcess{.streams = streams, .report_to = report_to, .words = pointers.data()}));
  } catch (const bp::process_error& error) {
    refuse("cannot run {}: {}", name, error.code().message());
  }
}

Process::~Process() { handle_->child.detach(); }

int Process::pid() const { return handle_->child.id(); }

std::optional<int> Process::status() {
  std::error_code ignored;
  if (handle_->child.running(ignored)) return std::nullopt;
  return status_from(handle_->child.native_exit_code());
}

int Process::wait() {
  std::error_code ignored;
  handle_->child.wait(ignored);
  return status_from(handle_->child.native_exit_code());
}

Strings shell_words(const std::string& command_line) { return {"/bin/sh", "-c", command_line}; }

Path own_program() { return "/proc/self/exe"; }

void set_own_process_name(const char* name) { prctl(PR_SET_NAME, name); }

void end_process_group(int leader) {
  if (group_is_alive(leader)) signal_and_await(leader, SIGTERM, 10 * kSecond);
  if (group_is_alive(leader)) signal_and_await(leader, SIGKILL, 5 * kSecond);
}

std::string describe_status(int status) {
  if (status <= kSignalStatusBase) return fmt::format("exited with status {}", status);
  const int signal = status - kSignalStatusBase;
  return fmt::format("was killed by signal {} ({})", signal, strsignal(signal));
}

bool was_killed_by_force(int status) { return status == kSignalStatusBase + SIGKILL; }

}  // namespace tokdyno
