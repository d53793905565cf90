#include "board/submission.hpp"

using namespace tokdyno;

// Whatever is accepted must be within the limits, and be accepted again as it was stored.
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {  // NOLINT(readability-identifier-naming)
  static const RigTests tests = read_rig_tests("");
  const Submission run = read_submission({bytes, size}, tests, "");
  if (!run.reasons.empty()) return 0;
  const std::string stored = dump(run.result);
  const bool sound =
      run.decode_tok_s > 0 && run.decode_tok_s <= 5000 && valid_utf8(stored) == stored && stored.size() < 20'000;
  if (!sound || !read_submission(stored, tests, run.test).reasons.empty()) std::abort();
  return 0;
}
