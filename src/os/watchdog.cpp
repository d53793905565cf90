#include "os/watchdog.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/clock.hpp"
#include "os/files.hpp"
#include "os/signals.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

constexpr const char* kWatchdogCommand = "__watchdog";

// Reads the job's arguments from standard input, and so returns only when the last writer has closed the pipe.
Strings read_job_arguments() {
  const std::string text = read_file("-", 16 * kMiB);
  auto arguments = split(text, '\0');
  arguments.pop_back();
  return {arguments.begin(), arguments.end()};
}

}  // namespace

// Neither the watchdog's name nor its command line holds "tokdyno" or any argument, so that `pkill` passes it by.
Watchdog::Watchdog(const CleanupJob& job, const Strings& arguments, const Options& options)
    : patience_(options.patience) {
  Pipe pipe = make_pipe();
  const Command command{.words = {own_program(), kWatchdogCommand, std::string(job.name)},
                        .variables = options.variables};
  const int error = patience_ ? -1 : kOwnStandardError;
  process_.emplace(command, Streams{.input = pipe.read_end.get(), .error = error, .extra = options.holds});
  pipe_ = std::move(pipe.write_end);
  pipe.read_end = Descriptor();
  for (const std::string& argument : arguments) {
    if (!pipe_.write_all(argument + '\0')) fail("the watchdog process did not start: {}", last_error());
  }
}

std::optional<bool> Watchdog::finish() {
  start_job();
  if (!patience_) return process_->wait() == 0;
  const Deadline deadline(real_clock(), *patience_);
  patience_ = 0;
  while (!process_->status() && !deadline.has_passed()) sleep_for(5 * kMillisecond);
  return process_->status().transform([](int status) { return status == 0; });
}

std::optional<int> run_if_watchdog(const Strings& words, std::span<const CleanupJob* const> jobs) {
  if (words.size() != 2 || words[0] != kWatchdogCommand) return std::nullopt;
  const auto job = std::ranges::find(jobs, words[1], &CleanupJob::name);
  if (job == jobs.end()) return std::nullopt;
  set_own_process_name("watchdog");
  ignore_stop_requests();
  const Strings arguments = read_job_arguments();
  const bool succeeded = (*job)->run(arguments);
  return succeeded ? 0 : 1;
}

}  // namespace tokdyno
