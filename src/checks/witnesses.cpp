#include "checks/witnesses.hpp"

#include "checks/disturbance.hpp"
#include "checks/server_timing.hpp"
#include "checks/steadiness.hpp"

namespace tokdyno {

void check_witnesses(Run& run, const Raw& raw) {
  if (run.method < 2) return;
  const std::vector<WatchedWork> work = watched_work(raw);
  run.checks.push_back(check_quiet_machine(run, work));
  note_own_limits(work, run.checks);
  if (raw.requests.empty()) {
    run.checks.push_back(check_steady(raw.tests));
    return;
  }
  const Requests timed = timed_requests(raw);
  run.checks.push_back(check_server_timing(timed, raw));
  run.checks.push_back(check_steady(timed, run.server));
}

Check as_warning(Check check) {
  if (check.result == Verdict::fail) check.result = Verdict::warn;
  return check;
}

}  // namespace tokdyno
