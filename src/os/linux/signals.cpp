#include "os/signals.hpp"

#include <csignal>

namespace tokdyno {
namespace {

void (*stop_handler)() = nullptr;

void on_stop_signal(int /*signal*/) { stop_handler(); }

}  // namespace

void handle_stop_requests(void (*handler)()) {
  stop_handler = handler;
  std::signal(SIGINT, on_stop_signal);
  std::signal(SIGTERM, on_stop_signal);
  const auto earlier_hangup_handler = std::signal(SIGHUP, on_stop_signal);
  const bool under_nohup = earlier_hangup_handler == SIG_IGN;
  if (under_nohup) std::signal(SIGHUP, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

// A handler, unlike SIG_IGN, is not inherited by the programs that this process starts.
void ignore_stop_requests() {
  handle_stop_requests([] {});
}

}  // namespace tokdyno
