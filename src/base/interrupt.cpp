#include "base/interrupt.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <limits>
#include <memory>

namespace tokdyno {
namespace {

std::atomic<Nanos> signalled_at{0};
std::atomic<Nanos> interrupt_deadline{std::numeric_limits<Nanos>::max()};

void on_signal(int /*signal*/) {
  // Wrappers such as timeout(1) deliver one request twice, to the process and to its group.
  const Nanos first = signalled_at;
  if (first != 0 && now() - first > 200 * kMillisecond) _exit(130);
  if (first == 0) signalled_at = now();
}

}  // namespace

void catch_signals() {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, on_signal);
  if (std::signal(SIGHUP, on_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // under nohup
  // Both become ordinary write errors.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void interrupt_at(Nanos deadline) { interrupt_deadline = deadline; }

bool finishes_by(Nanos deadline, const std::function<void()>& work) {
  const Nanos outer = interrupt_deadline.exchange(std::min<Nanos>(deadline, interrupt_deadline));
  std::shared_ptr<void> restore(nullptr, [outer](void* /*none*/) { interrupt_deadline = outer; });
  try {
    work();
    return true;
  } catch (const Interrupted&) {
    restore.reset();
    throw_if_interrupted();
    return false;
  }
}

bool interrupted() { return signalled_at != 0 || now() >= interrupt_deadline; }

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
