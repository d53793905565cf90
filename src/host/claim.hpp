#pragma once

#include "base/process.hpp"
#include "record/settings.hpp"

namespace tokdyno {

// Which GPUs, by their place in `tokdyno doctor`. Null is all of them; an empty list is none.
using GpuChoice = std::optional<std::vector<std::int64_t>>;

// Exclusive use of GPUs, across users and labs, with the machine's hosted model out of the way. However this process
// ends, the hosted model is started again and then the lock is let go.
class Claim {
 public:
  // Waits for its turn. Each of the hosted model's commands may take `patience`.
  Claim(const GpuChoice& gpus, const std::optional<HostedModel>& hosted, Nanos patience);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  // For Command::holds: the claim outlasts a child that is given this.
  [[nodiscard]] int token() const { return restart_ ? restart_->pipe() : lock_.get(); }

 private:
  Descriptor lock_;
  std::optional<Janitor> restart_;
};

// What holds the lock while the hosted model starts: `tokdyno __await-start PID SECONDS`. It returns when that process
// ends, or shows itself to be the server and not its starter, or has had its time.
inline constexpr std::string_view kAwaitStartCommand = "__await-start";
void await_start(int pid, Nanos patience);

}  // namespace tokdyno
