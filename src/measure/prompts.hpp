#pragma once

#include <set>

#include "engine/ask.hpp"
#include "os/descriptor.hpp"

namespace tokdyno {

inline constexpr std::int64_t kLargestPromptFile = 16 * kMiB;

struct Prompt {
  std::string kind;
  Messages messages;
};
BOOST_DESCRIBE_STRUCT(Prompt, (), (kind, messages))

using Prompts = std::vector<Prompt>;

// Reads a prompt from a text, or from an object with any of "system", "messages" and "prompt", which are sent in that
// order. `unused` gets the names of its fields that are no part of the prompt.
Prompt prompt_from(const json::value& item, std::set<std::string>& unused);
void warn_of_unused_fields(const std::string& source, const std::set<std::string>& unused);
// The eight prompts of the chat benchmark. Changing one makes a new protocol version.
Prompts standard_prompts();
// Reads a file of prompts. It holds JSON lines or a JSON list, of texts, {"prompt": …} or {"messages": […]}; or plain
// text with a prompt on each line, or between lines of ---.
Prompts read_prompts(const Path& file);
std::string prompts_hash(const Prompts& prompts);

// The standard prompt of this number, going round. With `prompt_tokens`, it is our essay at about that length.
Messages numbered_prompt(std::size_t number, const Count& prompt_tokens);

}  // namespace tokdyno
