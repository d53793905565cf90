#pragma once

#include "measure/prompts.hpp"
#include "measure/recording.hpp"

namespace tokdyno {

struct ChatOptions {
  std::optional<Prompts> own_prompts;
  int repeat = 1;
  bool quick = false;
};

Room room_for_chat(const Options& options, const ChatOptions& chat);
Outcome measure_chat(Guard& guard, const Target& target, const ChatOptions& chat);

}  // namespace tokdyno
