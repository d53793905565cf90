#include "kinds/depth/ladder_prompts.hpp"

#include "measure/prose.hpp"

namespace tokdyno {
namespace {

// The question asks for new writing, so that a draft model gains no more from the context than it would in a real
// conversation.
constexpr std::string_view kLadderQuestion = "\n\nNow write a long story of your own about a journey by sea.";

// Tokens of the question and the template after the new text, which are read with it.
constexpr std::int64_t kUsualTail = 40;
// The length of the answer to a request that is only sent to have its prompt read.
constexpr std::int64_t kShortAnswerTokens = 4;

// A prompt counts as truncated if the server finds less than 95% of the tokens that it should have.
std::int64_t least_tokens_of(std::int64_t expected_tokens) { return expected_tokens * 19 / 20; }

}  // namespace

LadderPrompts::LadderPrompts(Conversation& talk, const DepthSettings& settings, MaybeText own_text)
    : talk_(talk),
      settings_(settings),
      own_text_(std::move(own_text)),
      sizer_(talk, builder()),
      fresh_sizer_(own_text_ ? Sizer(talk, [this](std::size_t bytes) { return ask_with_new_text(0, bytes); })
                             : sizer_) {}

Ask LadderPrompts::ask(std::size_t depth_bytes, const std::string& fresh, std::int64_t max_tokens) const {
  if (own_text_ && own_text_->size() < depth_bytes) {
    throw Abandoned(fmt::format("The text has {} bytes, and this depth needs {}. Give a longer text, or lesser depths.",
                                own_text_->size(), depth_bytes));
  }
  const std::string context = own_text_ ? std::string(cut_at_word(*own_text_, depth_bytes)) : prose(depth_bytes, 0);
  return {
      .messages = {{"user", fmt::format("{}{}\n\n{} {}{}", opening_, context, random_hex(6), fresh, kLadderQuestion)}},
      .max_tokens = max_tokens,
      .fixed_length = true};
}

Ask LadderPrompts::ask_with_new_text(std::size_t depth_bytes, std::size_t new_bytes) {
  ++seed_;
  return ask(depth_bytes, prose(new_bytes, seed_), kShortAnswerTokens);
}

Sizer::Builder LadderPrompts::builder() const {
  return [this](std::size_t bytes) { return ask(bytes, "", kShortAnswerTokens); };
}

// Makes a prompt whose new text comes as near to the test's tokens as it can without passing them, which would cost the
// engine a second batch.
Ask LadderPrompts::prompt_test() {
  constexpr int kMostAdjustments = 6;
  constexpr std::int64_t kMostSpareTokens = 12;
  constexpr std::int64_t kWantedSpareTokens = kMostSpareTokens / 2;
  std::size_t bytes = fresh_sizer_.bytes_for(settings_.prompt_tokens - kUsualTail);
  Ask test = ask_with_new_text(depth_bytes_, bytes);
  if (reusable_ <= 0) return test;
  for (int adjustment = 0; adjustment < kMostAdjustments; ++adjustment) {
    const Count tokens = talk_.count_prompt(test);
    if (!tokens) break;
    const std::int64_t spare = settings_.prompt_tokens - (*tokens - reusable_);
    if (spare >= 0 && spare <= kMostSpareTokens) break;
    if (spare > 0) {
      bytes += fresh_sizer_.bytes_for(spare - kWantedSpareTokens);
    } else {
      bytes -= std::min(bytes, fresh_sizer_.bytes_for(kWantedSpareTokens - spare));
    }
    test = ask(depth_bytes_, prose(bytes, seed_), kShortAnswerTokens);
  }
  return test;
}

const Request& LadderPrompts::fill_context(std::size_t depth_bytes) {
  return talk_.send(ask(depth_bytes, "", kShortAnswerTokens), {.row = std::string(kWarmUp), .label = "fill"});
}

const Request& LadderPrompts::warm_up(std::int64_t tokens) {
  return talk_.send(ask_with_new_text(0, fresh_sizer_.bytes_for(tokens - kUsualTail)), {.row = std::string(kWarmUp)});
}

const Request& LadderPrompts::read_as_far_as(std::int64_t depth) {
  return fill_context(sizer_.bytes_for((depth - sizer_.overhead()) * 9 / 10));
}

const Request* LadderPrompts::go_to(std::int64_t depth) {
  talk_.pace.begin_phase(fmt::format("Filling the context to {}", counted(depth, "token")), 0);
  const auto bytes = sizer_.fit(builder(), depth);
  if (!bytes) return nullptr;
  const bool refused = fill_context(*bytes).http_status / 100 == 4;
  if (refused && depth > 0) return nullptr;
  // A second request shows how much of the prompt the server will reuse.
  const Request& again = fill_context(*bytes);
  const std::int64_t cached = again.server.cached_tokens.value_or(0);
  depth_ = depth;
  depth_bytes_ = *bytes;
  reusable_ = cached >= depth / 2 ? cached : 0;
  return &again;
}

const Request& LadderPrompts::time_reading(int round) {
  return talk_.measure([this] { return prompt_test(); },
                       {.row = test_name(settings_.prompt_tokens, 0, depth_),
                        .round = round,
                        .least_prompt_tokens = least_tokens_of(depth_ + settings_.prompt_tokens / 2)});
}

const Request& LadderPrompts::time_writing(int round) {
  return talk_.measure([this] { return ask(depth_bytes_, "", settings_.generated_tokens); },
                       {.row = test_name(0, settings_.generated_tokens, depth_),
                        .round = round,
                        .least_prompt_tokens = least_tokens_of(depth_)});
}

}  // namespace tokdyno
