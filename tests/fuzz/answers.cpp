#include "analysis/answers.hpp"

using namespace tokdyno;

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {  // NOLINT(readability-identifier-naming)
  const std::string_view answer(bytes, size);
  if (boxed_integer(answer) && !last_boxed(answer)) std::abort();
  if (last_choice(answer, 'D') > 'D') std::abort();
  stated_number(answer);
  return 0;
}
