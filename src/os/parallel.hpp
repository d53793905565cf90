#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

#include "os/interrupt.hpp"

namespace tokdyno {

// Calls `work` with each number below `count`, on a core for every `least_each` of them. The first exception stops the
// rest, and is thrown on.
template <class Work>
void for_each_in_parallel(std::size_t count, const Work& work, std::size_t least_each = 1) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    try {
      for (std::size_t i = next++; i < count; i = next++) {
        throw_if_interrupted();
        work(i);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min<std::size_t>({count / least_each, std::thread::hardware_concurrency(), 16}))
    helpers.push_back(std::async(std::launch::async, take_turns));
  take_turns();
  for (auto& helper : helpers) helper.get();
}

}  // namespace tokdyno
