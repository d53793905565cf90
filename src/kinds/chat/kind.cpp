#include "kinds/chat/kind.hpp"

#include "kinds/batch_options.hpp"
#include "kinds/chat/measure.hpp"
#include "kinds/chat/results.hpp"

namespace tokdyno {
namespace {

Outcome chat_step(Guard& guard, const Target& target, const BatchOptions& batch, Strings& /*left_out*/) {
  return measure_chat(guard, target, {.quick = batch.quick});
}

}  // namespace

const RunKind kChat{
    .name = "chat",
    .format = result_format<ChatRow>(),
    .derive = derive_chat,
    .view = view_chat,
    .headline = chat_headline,
    .compared = chat_compared,
    .commands = {{"chat", CommandGroup::speed, "Measure chat speed: first token, decode, end to end", define_chat}},
    .batch_steps = {{"chat", "chat/", chat_step}}};

}  // namespace tokdyno
