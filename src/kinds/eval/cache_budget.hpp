#pragma once

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "base/values.hpp"

namespace tokdyno {

// Admits requests to a server in the order of their arrival, as long as all their prompts and allowances fit its KV
// cache. llama-server's slots share one cache, and when that fills, every request in it fails.
class CacheBudget {
 public:
  // Where the cache's size is unknown, no request has to wait unless another has taken the whole cache.
  explicit CacheBudget(Count cache_tokens) : size_(cache_tokens.value_or(kUnlimited)) {}

  // One request's part of the cache, which is given back when this object ends.
  class Share {
   public:
    // Waits until the cache has room for `tokens`. If `tokens` is null, the share is the whole cache.
    Share(CacheBudget& budget, const Count& tokens)
        : budget_(budget), tokens_(std::min(tokens.value_or(budget.size_), budget.size_)) {
      std::unique_lock lock(budget.mutex_);
      const std::int64_t ticket = budget.next_ticket_;
      ++budget.next_ticket_;
      budget.changed_.wait(lock,
                           [&] { return budget.next_to_admit_ == ticket && budget.taken_ + tokens_ <= budget.size_; });
      ++budget.next_to_admit_;
      budget.taken_ += tokens_;
      budget.changed_.notify_all();
    }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      const std::lock_guard lock(budget_.mutex_);
      budget_.taken_ -= tokens_;
      budget_.changed_.notify_all();
    }

   private:
    CacheBudget& budget_;
    std::int64_t tokens_;
  };

 private:
  static constexpr std::int64_t kUnlimited = std::int64_t{1} << 50;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t size_;
  std::int64_t taken_ = 0;
  std::int64_t next_ticket_ = 0;
  std::int64_t next_to_admit_ = 0;
};

}  // namespace tokdyno
