#pragma once

#include <functional>
#include <stdexcept>

#include "base/time.hpp"

namespace tokdyno {

// Ctrl-C, a termination signal, or the end of --max-time. Whoever holds measurements catches it and keeps them.
struct Interrupted : std::runtime_error {
  using runtime_error::runtime_error;
};

// The first signal asks the work to stop; a second ends the process at once.
void catch_signals();
// Makes the work count as interrupted once now() reaches `deadline`.
void interrupt_at(Nanos deadline);
// Runs `work`, and interrupts it after `time`. Returns false if it came to that. A signal still throws Interrupted.
bool finishes_within(Nanos time, const std::function<void()>& work);

// Runs `work` as if no signal had come and no deadline had passed. It is for putting things back. A further signal
// still ends the process at once.
void despite_interruption(const std::function<void()>& work);

bool interrupted();
void throw_if_interrupted();
// Sleeps for `time`, but throws Interrupted as soon as a signal comes or the deadline passes.
void wait_for(Nanos time);

}  // namespace tokdyno
