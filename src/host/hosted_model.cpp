#include "host/hosted_model.hpp"

#include "host/engine_processes.hpp"
#include "host/sensors/nvml_api.hpp"
#include "os/child.hpp"
#include "os/clock.hpp"
#include "os/console.hpp"
#include "os/files.hpp"
#include "os/process_info.hpp"
#include "os/system.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

// The start command is not tried until hours later, when sudo has forgotten any password that was typed.
void require_start_without_password(const std::string& start) {
  const auto words = words_of(start);
  if (words.empty() || words[0] != "sudo") return;
  Strings question{"sudo", "-k", "-n", "-l"};
  for (const std::string_view word : std::span(words).subspan(1)) {
    if (word != "-n") question.emplace_back(word);
  }
  if (run_captured({.words = question}).status != 0) {
    refuse(
        "`{}` would need a password, so the hosted model could not be started again. Give it a NOPASSWD rule in "
        "sudoers.",
        start);
  }
}

Path hosted_log() { return cache_folder() / "hosted.log"; }

// The model must come back even where its log cannot be written. The descriptor is then invalid.
Descriptor open_hosted_log() {
  std::error_code ignored;
  fs::create_directories(hosted_log().parent_path(), ignored);
  fs::resize_file(hosted_log(), 0, ignored);
  return open_to_append(hosted_log(), 0666);
}

bool runs_a_container_client(int pid) {
  return std::ranges::any_of(process_tree(pid), [](int member) {
    const std::string name = process_name(member).value_or("");
    return name.starts_with("docker") || name.starts_with("podman");
  });
}

// Returns when the start command ends, or shows itself to be the server and not its starter, or has had its time.
void await_start(Process& start, Nanos patience) {
  const Deadline deadline(real_clock(), patience);
  // A container's server is no descendant of its client, so the client gets the time that a container takes to begin.
  const Deadline container_has_begun(real_clock(), 10 * kSecond);
  Deadline next_look(real_clock(), kSecond);
  while (!start.status() && !deadline.has_passed()) {
    sleep_for(20 * kMillisecond);
    if (!next_look.has_passed()) continue;
    next_look = Deadline(real_clock(), kSecond);
    if (is_listening(start.pid())) return;
    if (container_has_begun.has_passed() && runs_a_container_client(start.pid())) return;
  }
}

// The arguments are the start command, and its patience in nanoseconds.
bool restart_hosted_model(const Strings& arguments) {
  const Descriptor log = open_hosted_log();
  Process start({.words = shell_words(arguments.at(0))}, {.output = log.get(), .error = log.get()});
  await_start(start, to_integer(arguments.at(1)).value());
  const int status = start.status().value_or(0);
  if (status != 0)
    std::ignore = log.write_all(fmt::format("tokdyno: the start command exited with status {}\n", status));
  return status == 0;
}

void stop_hosted_model(const std::string& stop, int token, Nanos patience) {
  say("Stopping the hosted model.");
  const Command command{.words = shell_words(stop),
                        .title = "the command that stops the hosted model",
                        .holds = token,
                        .time_limit = patience};
  Output stopped;
  try {
    // The command gets no terminal, so one that wants a password fails now, and not hours later.
    stopped = run_captured(command, patience);
  } catch (const Failure& error) {
    fail("{}. If it is only slow, raise timeout_s under [clean_start] in {}.", error.what(),
         user_settings_file().string());
  }
  if (stopped.status != 0) {
    refuse("{} {}: {}\nIt must work without a password, and when the model is not running. See [hosted] in {}.",
           command.title, describe_status(stopped.status), excerpt(stopped.text, 400), user_settings_file().string());
  }
}

}  // namespace

const CleanupJob kRestartHostedModel{"restart-hosted-model", restart_hosted_model};

HostedModelPause::HostedModelPause(const HostedModel& hosted, const Descriptor& lock, Nanos patience) {
  require_start_without_password(hosted.start);
  restart_.emplace(kRestartHostedModel, Strings{hosted.start, std::to_string(patience)},
                   Watchdog::Options{.holds = lock.get(), .patience = 10 * kSecond});
  stop_hosted_model(hosted.stop, token(), patience);
}

HostedModelPause::~HostedModelPause() {
  say("Starting the hosted model again.");
  const auto started = restart_->finish();
  if (started == false)
    say("The hosted model did not start:\n" + read_if_present(hosted_log()).value_or("").substr(0, 2000));
}

}  // namespace tokdyno
