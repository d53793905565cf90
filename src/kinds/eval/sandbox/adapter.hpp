#pragma once

#include "kinds/eval/meter.hpp"
#include "os/worker.hpp"

namespace tokdyno {

// Gives jobs to one of the programs in adapters/, which runs in the sandbox. Several threads may call it at once.
class SandboxedAdapter {
 public:
  // With `reuse`, a sandbox serves many jobs, each in a new process.
  SandboxedAdapter(const Command& command, const std::vector<Path>& readable, bool reuse);

  // The job's requests to the model go to `meter`, and their time does not count against `limit`. Gives nothing where
  // the model's text ended the sandbox or passed its limits, twice. Throws TaskFault for any other failure.
  std::optional<json::value> call(const json::object& job, Nanos limit, Meter* meter = nullptr);
  // Runs a job of the set-up. A failure is refused as a missing prerequisite, with "cannot " and `what`.
  json::value require(json::object job, std::string_view what);

 private:
  std::unique_ptr<Worker> take_worker();

  Command command_;
  bool reuse_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
};

// Says how a worker was lost, with the last lines that it printed.
std::string describe_loss(const WorkerLost& loss, const Worker& worker);

}  // namespace tokdyno
