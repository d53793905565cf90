#pragma once

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "base/values.hpp"

namespace tokdyno {

// Lets requests into a server, in turn, while all their prompts and allowances fit its cache. llama-server's slots
// share one, and when it fills, every request in it fails.
class CacheBudget {
 public:
  // With no size known, only the number of callers limits them.
  explicit CacheBudget(Count cache_tokens) : size_(cache_tokens.value_or(std::int64_t{1} << 50)) {}

  class Share {
   public:
    // Waits for room. Null takes the whole cache.
    Share(CacheBudget& cache_budget, const Count& tokens)
        : cache_budget_(cache_budget), tokens_(std::min(tokens.value_or(cache_budget.size_), cache_budget.size_)) {
      std::unique_lock lock(cache_budget.mutex_);
      const std::int64_t ticket = cache_budget.tickets_++;
      cache_budget.changed_.wait(lock, [&] {
        return cache_budget.admitted_ == ticket && cache_budget.taken_ + tokens_ <= cache_budget.size_;
      });
      ++cache_budget.admitted_;
      cache_budget.taken_ += tokens_;
      cache_budget.changed_.notify_all();
    }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      const std::lock_guard lock(cache_budget_.mutex_);
      cache_budget_.taken_ -= tokens_;
      cache_budget_.changed_.notify_all();
    }

   private:
    CacheBudget& cache_budget_;
    std::int64_t tokens_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t size_;
  std::int64_t taken_ = 0;
  std::int64_t tickets_ = 0;
  std::int64_t admitted_ = 0;
};

}  // namespace tokdyno
