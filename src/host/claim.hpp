#pragma once

#include "host/hosted_model.hpp"

namespace tokdyno {

// Which GPUs, by their place in `tokdyno doctor`. Null is all of them; an empty list is none.
using GpuChoice = std::optional<std::vector<std::int64_t>>;

// Exclusive use of GPUs, across users and labs, with the machine's hosted model out of the way. However this process
// ends, the hosted model is started again and then the lock is let go.
class Claim {
 public:
  // Waits until no other tokdyno holds these GPUs. Each of the hosted model's commands may take `patience`.
  Claim(const GpuChoice& gpus, const std::optional<HostedModel>& hosted, Nanos patience);

  // For Command::holds: the claim outlasts a child that is given this.
  [[nodiscard]] int token() const { return pause_ ? pause_->token() : lock_.get(); }

 private:
  Descriptor lock_;
  std::optional<HostedModelPause> pause_;
};

}  // namespace tokdyno
