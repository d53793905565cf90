#include "engine/engine_process.hpp"

#include <csignal>
#include <fstream>

#include "base/console.hpp"
#include "base/hash.hpp"
#include "base/interrupt.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kLinesShown = 12;

std::int64_t size_of_log(const Path& log) {
  std::error_code absent;
  return static_cast<std::int64_t>(fs::file_size(log, absent));
}

std::string end_of_log(const Path& log) {
  std::ifstream file(log, std::ios::binary);
  file.seekg(std::max<std::int64_t>(0, size_of_log(log) - 16384));
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string last_words(std::string_view log) {
  return trim(log).empty() ? " It printed nothing."
                           : " Its last lines:\n  " + replace_all(last_lines(log, kLinesShown), "\n", "\n  ");
}

// A model that is loading answers 503, and a container's port accepts before its server does.
bool answers(const Endpoint& endpoint) {
  HttpCall call = endpoint.call("/v1/models");
  call.silence = 2 * kSecond;
  const HttpReply reply = fetch(std::move(call));
  if (reply.fault != NetFault::none || reply.status >= 500) return false;
  return !contains(reply.body, "\"llamacpp\"") || endpoint.send("/health").status != 503;
}

}  // namespace

EngineProcess::EngineProcess(const LaunchPlan& plan, const Endpoint& endpoint, Path log)
    : log_(std::move(log)), may_detach_(!plan.command.stop_script.empty()) {
  if (endpoint.send("/v1/models").fault != NetFault::unreachable) {
    refuse(
        "something already listens at {}, and would be measured in place of the config. Stop it, or change the port.",
        endpoint.url.text());
  }
  child_.emplace(plan.command, open_log(log_).get());
  const Nanos started = now();
  Nanos grew_at = started;
  for (std::int64_t size = 0; !answers(endpoint); wait_for(25 * kMillisecond)) {
    if (const MaybeText death = obituary()) fail("{}", *death);
    if (std::exchange(size, size_of_log(log_)) != size) grew_at = now();
    if (now() - grew_at > endpoint.silence || now() - started > 20 * endpoint.silence) {
      fail("the engine did not answer at {} within {}. If it is only slow, raise --timeout.{}", endpoint.url.text(),
           format_duration(to_seconds(now() - started)), last_words(end_of_log(log_)));
    }
    show_progress("Starting the engine: " + format_duration(to_seconds(now() - started)));
  }
  show_progress("");
}

MaybeText EngineProcess::obituary() {
  const auto status = child_->status();
  if (!status || (may_detach_ && status == 0)) return std::nullopt;
  return describe_death("the engine", *status, end_of_log(log_));
}

std::string describe_death(std::string_view program, int status, std::string_view log) {
  const std::string text = lower(log);
  const bool out_of_memory = contains(text, "out of memory") || contains(text, "failed to allocate") ||
                             contains(text, "outofmemory") || contains(text, "bad_alloc");
  const char* cause = out_of_memory
                          ? " It ran out of memory: lower the context or the GPU layers, or use a smaller quantisation."
                      : status == 128 + SIGKILL ? " The system may have killed it for want of memory."
                                                : "";
  return fmt::format("{} {}.{}{}", program, describe_status(status), cause, last_words(log));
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
