#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "base/interrupt.hpp"

namespace tokdyno {

// Calls `work` with each number below `count`, on all cores. The first exception stops the rest, and is thrown on.
template <class Work>
void for_each_in_parallel(std::size_t count, const Work& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> threads;
  while (threads.size() < std::clamp(std::thread::hardware_concurrency(), 1U, 16U)) {
    threads.push_back(std::async(std::launch::async, [&] {
      try {
        for (std::size_t i = next++; i < count; i = next++) {
          throw_if_interrupted();
          work(i);
        }
      } catch (...) {
        next = count;
        throw;
      }
    }));
  }
  for (auto& thread : threads) thread.get();
}

}  // namespace tokdyno
