#pragma once

#include "base/files.hpp"
#include "engine/ask.hpp"

namespace tokdyno {

inline constexpr std::int64_t kLargestPromptFile = 16 * kMiB;

struct Prompt {
  std::string kind;
  Messages messages;
};
BOOST_DESCRIBE_STRUCT(Prompt, (), (kind, messages))

using Prompts = std::vector<Prompt>;

// A text, {"prompt": …} or {"messages": […]}.
Prompt prompt_from(const json::value& item);
// The eight of the chat benchmark. Changing one makes a new protocol version.
Prompts standard_prompts();
// JSON lines or a JSON list, of texts, {"prompt": …} or {"messages": […]}; or plain text with a prompt on each line,
// or between lines of ---.
Prompts read_prompts(const Path& file);
std::string prompts_hash(const Prompts& prompts);

}  // namespace tokdyno
