#include "board/submission.hpp"

#include "support.hpp"

using namespace tokdyno;

// Whatever is accepted must be within the limits, and be accepted again as it was stored.
FUZZ(text) {
  static const RigTests tests = read_rig_tests("");
  const Submission run = read_submission(text, tests, "");
  if (!run.reasons.empty()) return;
  const std::string stored = dump(run.result);
  require(run.decode_tok_s > 0 && run.decode_tok_s <= 5000 && valid_utf8(stored) == stored && stored.size() < 20'000);
  require(read_submission(stored, tests, run.test).reasons.empty());
}
