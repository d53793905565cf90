#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

#include "os/interrupt.hpp"

namespace tokdyno {

// Calls `work` with each number below `count`, on several threads. It uses one thread for every `least_each` numbers,
// as far as there are cores. The first exception stops the remaining work, and is thrown to the caller.
template <class Work>
void for_each_in_parallel(std::size_t count, const Work& work, std::size_t least_each = 1) {
  std::atomic<std::size_t> next = 0;
  const auto work_until_done = [&] {
    try {
      while (true) {
        const std::size_t number = next.fetch_add(1);
        if (number >= count) break;
        throw_if_interrupted();
        work(number);
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  constexpr std::size_t kMostThreads = 16;
  const auto threads = std::min<std::size_t>({count / least_each, std::thread::hardware_concurrency(), kMostThreads});
  // The calling thread is one of them.
  std::vector<std::future<void>> other_threads;
  while (other_threads.size() + 1 < threads) other_threads.push_back(std::async(std::launch::async, work_until_done));
  work_until_done();
  for (auto& thread : other_threads) thread.get();
}

}  // namespace tokdyno
