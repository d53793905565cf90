#include "measure/repeats.hpp"

#include "checks/disturbance.hpp"

namespace tokdyno {
namespace {

constexpr int kMostRepeatsInARow = 3;
// A run may repeat this many measurements, and one more for each sound one, so that it takes at most about twice its
// time.
constexpr int kRepeatsAllowedAtOnce = 5;
constexpr Nanos kPatienceForQuiet = 3 * kSecond;

}  // namespace

void Repeats::report(const Contention& seen, std::string_view outcome) {
  const MaybeText culprit = recording_.witness()->culprit(seen);
  say(fmt::format("The engine was slowed: {}.{} {}", describe_disturbance(lost_time(seen)),
                  culprit ? fmt::format(" The busiest is {}.", *culprit) : "", outcome));
}

bool Repeats::wanted(const std::optional<Contention>& seen) {
  if (given_up_) return false;
  if (!is_disturbed(seen)) {
    ++sound_;
    in_a_row_ = 0;
    return false;
  }
  given_up_ = in_a_row_ == kMostRepeatsInARow || repeated_ >= kRepeatsAllowedAtOnce + sound_;
  report(*seen, given_up_ ? "That lasts, so nothing more will be repeated." : "Measuring that again.");
  if (given_up_) return false;
  ++repeated_;
  ++in_a_row_;
  recording_.witness()->await_quiet(kPatienceForQuiet);
  return true;
}

void Repeats::name_culprit(const std::optional<Contention>& seen) {
  if (is_disturbed(seen)) report(*seen, "This measurement is never repeated.");
}

}  // namespace tokdyno
