#pragma once

#include <condition_variable>
#include <mutex>

#include "record/raw.hpp"

namespace tokdyno {

// Lets requests into a server, in turn, while all their prompts and allowances fit its cache. llama-server's slots
// share one, and when it fills, every request in it fails.
class Seats {
 public:
  // With no size known, only the number of callers limits them.
  explicit Seats(Count cache_tokens) : size_(cache_tokens.value_or(std::int64_t{1} << 50)) {}

  class Seat {
   public:
    // Waits for room. Null takes the whole cache.
    Seat(Seats& seats, const Count& tokens)
        : seats_(seats), tokens_(std::min(tokens.value_or(seats.size_), seats.size_)) {
      std::unique_lock lock(seats.mutex_);
      const std::int64_t ticket = seats.tickets_++;
      seats.changed_.wait(lock, [&] { return seats.admitted_ == ticket && seats.taken_ + tokens_ <= seats.size_; });
      ++seats.admitted_;
      seats.taken_ += tokens_;
      seats.changed_.notify_all();
    }
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat() {
      const std::lock_guard lock(seats_.mutex_);
      seats_.taken_ -= tokens_;
      seats_.changed_.notify_all();
    }

   private:
    Seats& seats_;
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
