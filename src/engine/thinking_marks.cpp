#include "engine/thinking_marks.hpp"

#include <array>

#include "base/text.hpp"

namespace tokdyno {
namespace {

struct Marks {
  std::string_view open;
  std::string_view close;
  bool template_may_open = true;
};

constexpr std::array kThinkingMarks{
    Marks{"<think>", "</think>"},                                            // DeepSeek, Qwen, GLM and most others
    Marks{"<|channel>thought", "<channel|>"},                                // Gemma 4
    Marks{"[THINK]", "[/THINK]"},                                            // Magistral
    Marks{"<|channel|>analysis<|message|>", "<|channel|>final<|message|>"},  // gpt-oss
    Marks{"◁think▷", "◁/think▷"},                                            // Kimi
    Marks{"<seed:think>", "</seed:think>"},                                  // Seed-OSS
    Marks{"<|START_THINKING|>", "<|END_THINKING|>"},                         // Command
    Marks{"<|begin_of_thought|>", "<|end_of_thought|>"},                     // OpenThinker
    Marks{"<thought>", "</thought>"},                                        // EXAONE Deep
    Marks{"<thinking>", "</thinking>", false},                               // many fine-tunes
    Marks{"<reasoning>", "</reasoning>", false},
};

}  // namespace

std::optional<InlineThinking> find_inline_thinking(std::string_view reply) {
  for (const Marks& marks : kThinkingMarks) {
    const auto close = reply.find(marks.close);
    const bool opened = trim(reply).starts_with(marks.open);
    const bool only_closed =
        marks.template_may_open && close != std::string_view::npos && reply.find(marks.open) > close;
    if (!opened && !only_closed) continue;
    const std::size_t start = opened ? reply.find(marks.open) + marks.open.size() : 0;
    if (close == std::string_view::npos) return InlineThinking{start, reply.size(), reply.size()};
    return InlineThinking{start, close, close + marks.close.size()};
  }
  return std::nullopt;
}

}  // namespace tokdyno
