#include "net/loop.hpp"

#include <algorithm>
#include <boost/asio/co_spawn.hpp>

#include "net/loop_state.hpp"
#include "os/interrupt.hpp"
#include "os/socket.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

constexpr Nanos kTick = 100 * kMillisecond;
constexpr std::int64_t kStreamsWorthANap = 16;

// Chunks keep their own kernel stamps only while the nap is well under the gap between one stream's chunks.
Nanos choose_nap(const Loop::State& state) {
  const auto streams = std::ssize(state.watchers);
  if (!state.may_nap || streams < kStreamsWorthANap || state.reads < streams) return 0;
  return std::min(kMillisecond, kTick * streams / state.reads / 10);
}

Task<> tick_forever(Loop::State& state) {
  Timer timer(state.io.get_executor());
  while (true) {
    state.tick_due = now() + kTick;
    timer.expires_at(to_time_point(state.tick_due));
    co_await timer.async_wait(kAwait);
    // After a stall, the reads that waited go first, so that they still see how overdue the tick is.
    const bool has_stalled = now() - state.tick_due > 5 * kMillisecond;
    timer.expires_after(std::chrono::microseconds(has_stalled ? 1000 : 0));
    co_await timer.async_wait(kAwait);
    throw_if_interrupted();
    const Nanos time = now();
    for (const auto& watch : state.watchers) watch(time);
    state.nap = choose_nap(state);
    state.reads = 0;
    if (state.on_tick) state.on_tick();
  }
}

}  // namespace

Loop::Loop() : state_(std::make_unique<State>()) {
  keep_stamping_on();
  asio::co_spawn(state_->io, tick_forever(*state_), rethrow);
}

Loop::~Loop() = default;

void Loop::run() {
  throw_if_interrupted();
  State& state = *state_;
  while ((state.pending > 0 || !state.when_idle.empty()) && !state.io.stopped()) {
    if (!state.when_idle.empty()) {
      state.io.poll();
      state.when_idle.front()();
      state.when_idle.pop_front();
      continue;
    }
    const std::size_t handlers_run = state.io.run_one();
    if (handlers_run > 0 && state.nap > 0) {
      state.io.poll();
      if (state.when_idle.empty()) sleep_for(state.nap);
    }
  }
}

void Loop::stop() { state_->io.stop(); }

void Loop::at(Nanos when, std::function<void()> action) {
  auto timer = std::make_unique<Timer>(state_->io.get_executor(), to_time_point(when));
  Timer& waiting = *timer;
  ++state_->pending;
  waiting.async_wait([this, owned = std::move(timer), run = std::move(action)](const ErrorCode& /*error*/) {
    --state_->pending;
    run();
  });
}

void Loop::when_idle(std::function<void()> action) { state_->when_idle.push_back(std::move(action)); }

void Loop::on_tick(std::function<void()> action) { state_->on_tick = std::move(action); }

void Loop::allow_naps() { state_->may_nap = true; }

}  // namespace tokdyno
