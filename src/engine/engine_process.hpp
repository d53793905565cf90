#pragma once

#include "engine/launch.hpp"

namespace tokdyno {

// An engine that we started. It ends when this object or this process does.
class EngineProcess {
 public:
  // Returns once the server answers, for as long as its log grows or `silence` has not passed.
  EngineProcess(const LaunchPlan& plan, const Endpoint& endpoint, Path log);

  [[nodiscard]] int pid() const { return child_->pid(); }
  // If it has died: how, and its last lines.
  MaybeText obituary();

 private:
  Path log_;
  bool may_detach_;
  std::optional<Child> child_;
};

// What a program that ended with `status` printed last, with the likely cause.
std::string describe_death(std::string_view program, int status, std::string_view log);
// Records the commit of the config's serving scripts, and a hash of any changes to them.
void note_scripts(const Config& config, Launch& record);

}  // namespace tokdyno
