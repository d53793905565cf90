#include "engine/engine_process.hpp"

#include <array>
#include <fstream>

#include "base/hash.hpp"
#include "os/console.hpp"
#include "os/files.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kLinesShown = 12;

std::int64_t size_of_log(const Path& log) {
  std::error_code absent;
  return static_cast<std::int64_t>(fs::file_size(log, absent));
}

std::string end_of_log(const Path& log) {
  constexpr std::int64_t kBytesRead = 16384;
  std::ifstream file(log, std::ios::binary);
  file.seekg(std::max<std::int64_t>(0, size_of_log(log) - kBytesRead));
  return {std::istreambuf_iterator<char>(file), {}};
}

// Quotes the end of a log for a message. The text is empty if the program printed nothing.
std::string quote_last_lines(std::string_view log) {
  return trim(log).empty() ? "" : " Its last lines:\n  " + replace_all(last_lines(log, kLinesShown), "\n", "\n  ");
}

EngineFault fault_with_log(std::string summary, std::string_view log) {
  if (trim(log).empty()) summary += " It printed nothing.";
  return {.summary = std::move(summary), .last_lines = quote_last_lines(log)};
}

bool reports_no_memory(std::string_view log) {
  const std::string text = lower(log);
  return std::ranges::any_of(
      std::array{"out of memory", "failed to allocate", "outofmemory", "outofdevicememory", "bad_alloc"},
      [&](const char* words) { return contains(text, words); });
}

// A model that is loading answers 503, and a container's port accepts before its server does.
bool is_ready(const Endpoint& endpoint) {
  HttpCall call = endpoint.call("/v1/models");
  call.silence = 2 * kSecond;
  const HttpReply reply = fetch(std::move(call));
  if (reply.fault != NetFault::none || reply.status >= 500) return false;
  return std::ranges::none_of(engine_kinds(), [&](const EngineKind* kind) {
    return kind->is_still_loading != nullptr && kind->is_still_loading(endpoint, reply);
  });
}

}  // namespace

EngineProcess::EngineProcess(const LaunchPlan& plan, const Endpoint& endpoint, Path log, Clock& clock,
                             const std::function<bool()>& has_logged_enough)
    : log_(std::move(log)), may_detach_(plan.command.has_a_stop_command()) {
  if (!found_no_server(endpoint.send("/v1/models").fault)) {
    refuse("something already listens at {}, and would answer in place of the config. Stop it, or change the port.",
           endpoint.url.text());
  }
  child_.emplace(plan.command, open_log(log_).get());

  const Nanos started = clock.now();
  constexpr std::int64_t kMostSilences = 20;
  const Deadline at_the_latest(clock, kMostSilences * endpoint.silence);
  Deadline unless_the_log_grows(clock, endpoint.silence);
  std::int64_t log_bytes = 0;
  while (!is_ready(endpoint)) {
    if (auto fault = fault_if_ended()) throw EngineDidNotStart(std::move(*fault));
    if (const std::int64_t bytes = size_of_log(log_); bytes != log_bytes) {
      if (has_logged_enough && has_logged_enough()) break;
      log_bytes = bytes;
      unless_the_log_grows = Deadline(clock, endpoint.silence);
    }
    const std::string waited = format_duration(to_seconds(clock.now() - started));
    if (unless_the_log_grows.has_passed() || at_the_latest.has_passed()) {
      throw EngineDidNotStart(
          fault_with_log(fmt::format("the engine did not answer at {} within {}. If it is only slow, raise --timeout.",
                                     endpoint.url.text(), waited),
                         end_of_log(log_)));
    }
    show_progress("Starting the engine: " + waited);
    clock.wait(25 * kMillisecond);
  }
  show_progress("");
}

std::optional<EngineFault> EngineProcess::fault_if_ended() {
  const auto status = child_->status();
  if (!status || (may_detach_ && status == 0)) return std::nullopt;
  return fault_of_exit("the engine", *status, end_of_log(log_));
}

EngineFault fault_of_exit(std::string_view program, int status, std::string_view log) {
  std::string likely_cause;
  if (reports_no_memory(log)) {
    likely_cause = " It ran out of memory: lower the context or the GPU layers, or use a smaller quantisation.";
  } else if (was_killed_by_force(status)) {
    likely_cause = " The system may have killed it for want of memory.";
  }
  EngineFault fault = fault_with_log(fmt::format("{} {}.{}", program, describe_status(status), likely_cause), log);
  fault.out_of_memory = !likely_cause.empty();
  return fault;
}

void note_scripts(const Config& config, Launch& record) {
  if (config.scripts.empty()) return;
  const Output commit = run_captured({.words = {"git", "-C", config.scripts, "rev-parse", "HEAD"}});
  if (commit.status != 0)
    refuse("{}: 'scripts' must be a git checkout: {}", config.source.place("scripts"), excerpt(commit.text));
  record.scripts_commit = trim(commit.text);
  const Output patch =
      run_captured({.words = {"git", "-C", config.scripts, "diff", "--no-ext-diff", "--binary", "HEAD"}});
  if (!patch.text.empty()) record.scripts_patch_sha256 = sha256(patch.text);
}

}  // namespace tokdyno
