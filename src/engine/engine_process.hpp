#pragma once

#include "engine/launch.hpp"
#include "os/child.hpp"
#include "os/clock.hpp"

namespace tokdyno {

// Why an engine's program is not at work.
struct EngineFault {
  std::string summary;     // our own words, which may be published
  std::string last_lines;  // what the program printed last. It may quote a prompt, so it is only for the terminal
  bool out_of_memory = false;

  [[nodiscard]] std::string whole_text() const { return summary + last_lines; }
};

// An engine died while it was starting, or never answered.
struct EngineDidNotStart : Failure {
  explicit EngineDidNotStart(EngineFault cause) : Failure(cause.whole_text()), fault(std::move(cause)) {}
  EngineFault fault;
};

// An engine that we started. It ends when this object or this process does.
class EngineProcess {
 public:
  // Returns once the server answers. It waits for as long as the log grows, and otherwise for `endpoint.silence`.
  // `has_logged_enough`, if given, is asked whenever the log has grown, and can end the wait early.
  EngineProcess(const LaunchPlan& plan, const Endpoint& endpoint, Path log, Clock& clock,
                const std::function<bool()>& has_logged_enough = nullptr);

  [[nodiscard]] int pid() const { return child_->pid(); }
  // Says why the engine has ended. Returns null while it runs.
  std::optional<EngineFault> fault_if_ended();

 private:
  Path log_;
  bool may_detach_;  // the command may end well and leave its server running, as `docker compose up -d` does
  std::optional<Child> child_;
};

// Explains the end of a program that exited with `status` after it printed `log`.
EngineFault fault_of_exit(std::string_view program, int status, std::string_view log);

// Records the commit of the config's serving scripts, and a hash of any changes to them.
void note_scripts(const Config& config, Launch& record);

}  // namespace tokdyno
