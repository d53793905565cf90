#pragma once

#include "kinds/run_kind.hpp"

namespace tokdyno {

// `tokdyno chat`: the speed of ordinary answers, one at a time.
extern const RunKind kChat;

void derive_chat(Run& run, const Raw& raw);
RunView view_chat(const Run& run);
std::string chat_headline(const Run& run);
ComparedRows chat_compared(const Run& run);
Action define_chat(CLI::App& app);

}  // namespace tokdyno
