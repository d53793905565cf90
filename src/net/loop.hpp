#pragma once

#include <functional>
#include <memory>

#include "base/time.hpp"

namespace tokdyno {

// One thread's event loop, which carries any number of HTTP calls, servers and timers.
class Loop {
 public:
  Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  // Returns when nothing is pending or stop() was called. Throws Interrupted.
  void run();
  // Makes run() return. It may be called from any thread.
  void stop();
  void at(Nanos when, std::function<void()> action);
  // Runs `action` once no bytes wait to be read, so that costly work such as starting a call cannot make reads late.
  void when_idle(std::function<void()> action);
  // Sets the action that runs about ten times a second.
  void on_tick(std::function<void()> action);
  // Lets a loop with many streams sleep between polls, which saves wake-ups but makes timers up to 1 ms late.
  void allow_naps();

  struct State;  // in net/loop_state.hpp, for this folder only
  State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

}  // namespace tokdyno
