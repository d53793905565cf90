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
  // Waits for its turn.
  Claim(const GpuChoice& gpus, const std::optional<HostedModel>& hosted);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  // For Command::holds: the claim outlasts a child that is given this.
  [[nodiscard]] int token() const { return restart_ ? restart_->pipe() : lock_.get(); }

 private:
  Descriptor lock_;
  std::optional<Janitor> restart_;
};

}  // namespace tokdyno
