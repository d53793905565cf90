#pragma once

#include "kinds/depth/results.hpp"
#include "measure/sizer.hpp"

namespace tokdyno {

// Makes and sends the requests of a ladder that goes through the server. A prompt is the depth, which the server keeps
// in its cache, then text that it has not seen, then a question.
class LadderPrompts {
 public:
  // `own_text` fills the context, in place of the built-in text. `settings` must outlive this object.
  LadderPrompts(Conversation& talk, const DepthSettings& settings, MaybeText own_text);

  // Sends an untimed prompt of about this many new tokens.
  const Request& warm_up(std::int64_t tokens);
  // Has the server read about this many tokens of the context, on the way to a greater depth.
  const Request& read_as_far_as(std::int64_t depth);
  // Has the server read the context to exactly this depth, at which the tests then run. Returns the last request, which
  // found all that the server keeps of it. Returns null if the server refuses so long a prompt.
  const Request* go_to(std::int64_t depth);

  // Each of these times one round of its test, at the depth that go_to() has reached.
  const Request& time_reading(int round);
  const Request& time_writing(int round);

 private:
  [[nodiscard]] Ask ask(std::size_t depth_bytes, const std::string& fresh, std::int64_t max_tokens) const;
  Ask ask_with_new_text(std::size_t depth_bytes, std::size_t new_bytes);
  [[nodiscard]] Sizer::Builder builder() const;
  Ask prompt_test();
  const Request& fill_context(std::size_t depth_bytes);

  Conversation& talk_;
  const DepthSettings& settings_;
  MaybeText own_text_;
  std::string opening_ = unique_opening();
  std::uint64_t seed_ = 0;
  Sizer sizer_;
  Sizer fresh_sizer_;  // the new text is ours, even where the depth is the user's

  std::int64_t depth_ = 0;
  std::size_t depth_bytes_ = 0;
  std::int64_t reusable_ = 0;  // how many of a prompt's tokens the server has cached, or 0 if that is unknown
};

}  // namespace tokdyno
