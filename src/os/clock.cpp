#include "os/clock.hpp"

#include "os/interrupt.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

class RealClock final : public Clock {
 public:
  [[nodiscard]] Nanos now() const override { return tokdyno::now(); }
  void wait(Nanos time) override { wait_for(time); }
};

}  // namespace

Clock& real_clock() {
  static RealClock clock;
  return clock;
}

}  // namespace tokdyno
