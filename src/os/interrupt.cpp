#include "os/interrupt.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <limits>

#include "base/scope_exit.hpp"
#include "os/signals.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

constexpr int kStatusAfterCtrlC = 130;

std::atomic<Nanos> signalled_at{0};
std::atomic<bool> suspended{false};
std::atomic<Nanos> interrupt_deadline{std::numeric_limits<Nanos>::max()};

void on_stop_request() {
  if (signalled_at == 0) {
    signalled_at = now();
    return;
  }
  // Wrappers such as timeout(1) deliver one request twice, to the process and to its group.
  const bool is_a_second_request = now() - signalled_at > 200 * kMillisecond;
  if (is_a_second_request) std::_Exit(kStatusAfterCtrlC);
}

}  // namespace

void catch_signals() { handle_stop_requests(on_stop_request); }

void interrupt_at(Nanos deadline) { interrupt_deadline = deadline; }

bool finishes_within(Nanos time, const std::function<void()>& work) {
  try {
    const Nanos outer_deadline = interrupt_deadline;
    const ScopeExit restore([outer_deadline] { interrupt_deadline = outer_deadline; });
    interrupt_deadline = std::min(now() + time, outer_deadline);
    work();
    return true;
  } catch (const Interrupted&) {
    throw_if_interrupted();
    return false;
  }
}

void despite_interruption(const std::function<void()>& work) {
  const ScopeExit resume([was_suspended = suspended.exchange(true)] { suspended = was_suspended; });
  work();
}

bool interrupted() { return !suspended && (signalled_at != 0 || now() >= interrupt_deadline); }

void throw_if_interrupted() {
  if (interrupted()) throw Interrupted(signalled_at != 0 ? "interrupted" : "--max-time ran out");
}

void wait_for(Nanos time) {
  const Nanos end = now() + time;
  throw_if_interrupted();
  while (now() < end) {
    sleep_for(std::min(end - now(), 50 * kMillisecond));
    throw_if_interrupted();
  }
}

}  // namespace tokdyno
