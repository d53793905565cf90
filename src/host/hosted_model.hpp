#pragma once

#include "os/watchdog.hpp"
#include "record/settings.hpp"

namespace tokdyno {

// Keeps the machine's hosted model stopped for as long as it lives. However this process ends, a watchdog starts the
// model again, and only then lets go of `lock`.
class HostedModelPause {
 public:
  // Each of the hosted model's two commands may take `patience`.
  HostedModelPause(const HostedModel& hosted, const Descriptor& lock, Nanos patience);
  HostedModelPause(const HostedModelPause&) = delete;
  HostedModelPause& operator=(const HostedModelPause&) = delete;
  ~HostedModelPause();

  // For Command::holds: the model is not started until a child that is given this has ended.
  [[nodiscard]] int token() const { return restart_->pipe(); }

 private:
  std::optional<Watchdog> restart_;
};

extern const CleanupJob kRestartHostedModel;

}  // namespace tokdyno
