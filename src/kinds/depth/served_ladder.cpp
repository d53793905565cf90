#include "kinds/depth/kind.hpp"
#include "kinds/depth/measure.hpp"
#include "measure/prose.hpp"
#include "measure/sizer.hpp"

namespace tokdyno {
namespace {

// The question asks for new writing, so that a draft model gains no more from the context than it would in a real
// conversation.
constexpr std::string_view kLadderQuestion = "\n\nNow write a long story of your own about a journey by sea.";

// Tokens of the question and the template after the new text, which are read with it.
constexpr std::int64_t kUsualTail = 40;
// The length of the answer to a request that is only sent to have its prompt read.
constexpr std::int64_t kShortAnswerTokens = 4;

// A prompt is the depth, which the server keeps in its cache, then text that it has not seen, then the question.
class ServedLadderRunner {
 public:
  ServedLadderRunner(Recording& recording, Conversation& talk, const DepthOptions& options, DepthSettings settings)
      : recording_(recording), talk_(talk), own_text_(options.text), settings_(std::move(settings)) {}

  void run() {
    Sizer sizer(talk_, builder());
    fresh_sizer_.emplace(talk_, [this](std::size_t bytes) { return ask_with_new_text(0, bytes); });
    const auto tests = 2 * std::ssize(settings_.depths);
    talk_.pace.plan(tests * settings_.repeat, settings_.generated_tokens / 2,
                    settings_.depths.back() + tests / 2 * settings_.repeat * settings_.prompt_tokens,
                    tests * from_seconds(settings_.pause_s));
    for (std::int64_t round = 0; round < recording_.options().warmup.value_or(1); ++round) {
      const std::size_t bytes = fresh_sizer_->bytes_for(settings_.prompt_tokens - kUsualTail);
      talk_.send(ask_with_new_text(0, bytes), {.row = std::string(kWarmUp)});
    }
    talk_.pace.announce();
    for (const std::int64_t depth : settings_.depths) {
      if (!test_depth(depth, sizer)) {
        skip_from(depth);
        return;
      }
    }
  }

 private:
  [[nodiscard]] Ask ask(std::size_t depth_bytes, const std::string& fresh, std::int64_t max_tokens) const {
    if (own_text_ && own_text_->size() < depth_bytes) {
      throw Abandoned(
          fmt::format("The text has {} bytes, and this depth needs {}. Give a longer text, or lesser depths.",
                      own_text_->size(), depth_bytes));
    }
    const std::string context = own_text_ ? std::string(cut_at_word(*own_text_, depth_bytes)) : prose(depth_bytes, 0);
    return {.messages = {{"user",
                          fmt::format("{}{}\n\n{} {}{}", opening_, context, random_hex(6), fresh, kLadderQuestion)}},
            .max_tokens = max_tokens,
            .fixed_length = true};
  }

  Ask ask_with_new_text(std::size_t depth_bytes, std::size_t new_bytes) {
    ++seed_;
    return ask(depth_bytes, prose(new_bytes, seed_), kShortAnswerTokens);
  }

  [[nodiscard]] Sizer::Builder builder() const {
    return [this](std::size_t bytes) { return ask(bytes, "", kShortAnswerTokens); };
  }

  // Makes a prompt whose new text comes as near to the test's tokens as it can without passing them, which would cost
  // the engine a second batch. `reusable` is how many of the prompt's tokens the server has cached, or 0 if unknown.
  Ask prompt_test(std::size_t depth_bytes, std::int64_t reusable) {
    constexpr int kMostAdjustments = 6;
    constexpr std::int64_t kMostSpareTokens = 12;
    constexpr std::int64_t kWantedSpareTokens = kMostSpareTokens / 2;
    const Sizer& sizer = *fresh_sizer_;
    std::size_t bytes = sizer.bytes_for(settings_.prompt_tokens - kUsualTail);
    Ask test = ask_with_new_text(depth_bytes, bytes);
    if (reusable <= 0) return test;
    for (int adjustment = 0; adjustment < kMostAdjustments; ++adjustment) {
      const Count tokens = talk_.count_prompt(test);
      if (!tokens) break;
      const std::int64_t spare = settings_.prompt_tokens - (*tokens - reusable);
      if (spare >= 0 && spare <= kMostSpareTokens) break;
      if (spare > 0) {
        bytes += sizer.bytes_for(spare - kWantedSpareTokens);
      } else {
        bytes -= std::min(bytes, sizer.bytes_for(kWantedSpareTokens - spare));
      }
      test = ask(depth_bytes, prose(bytes, seed_), kShortAnswerTokens);
    }
    return test;
  }

  const Request& fill_context(std::size_t depth_bytes) {
    return talk_.send(ask(depth_bytes, "", kShortAnswerTokens), {.row = std::string(kWarmUp), .label = "fill"});
  }

  // Runs the prompt test and the generation test of one depth. Returns false if the server refuses that depth.
  bool test_depth(std::int64_t depth, Sizer& sizer) {
    talk_.pace.begin_phase(fmt::format("Filling the context to {}", counted(depth, "token")), 0);
    const auto bytes = sizer.fit(builder(), depth);
    if (!bytes) return false;
    const bool refused = fill_context(*bytes).http_status / 100 == 4;
    if (refused && depth > 0) return false;
    // A second request shows how much of the prompt the server will reuse.
    const std::int64_t cached = fill_context(*bytes).server.cached_tokens.value_or(0);
    const std::int64_t reusable = cached >= depth / 2 ? cached : 0;
    repeat_test(test_name(settings_.prompt_tokens, 0, depth), depth + settings_.prompt_tokens / 2,
                [&] { return prompt_test(*bytes, reusable); });
    repeat_test(test_name(0, settings_.generated_tokens, depth), depth,
                [&] { return ask(*bytes, "", settings_.generated_tokens); });
    return true;
  }

  // A prompt counts as truncated if the server finds less than 95% of `expected_tokens` in it.
  void repeat_test(const std::string& row, std::int64_t expected_tokens, const std::function<Ask()>& make_test) {
    talk_.pace.begin_phase(row, settings_.repeat);
    recording_.clock().wait(from_seconds(settings_.pause_s));
    for (int round = 0; round < settings_.repeat; ++round)
      talk_.measure(make_test, {.row = row, .round = round, .least_prompt_tokens = expected_tokens * 19 / 20});
  }

  // The server did not say how long its context is, and has now refused a prompt.
  void skip_from(std::int64_t depth) {
    const auto first = std::ranges::find(settings_.depths, depth);
    if (first == settings_.depths.begin())
      throw Abandoned("The server refused the first depth: " + recording_.raw.requests.back().error);
    settings_.skipped_depths.insert(settings_.skipped_depths.begin(), first, settings_.depths.end());
    settings_.depths.erase(first, settings_.depths.end());
    merge(recording_.run.settings, encode(settings_).as_object());
  }

  Recording& recording_;
  Conversation& talk_;
  const MaybeText& own_text_;
  DepthSettings settings_;
  std::string opening_ = unique_opening();
  std::optional<Sizer> fresh_sizer_;  // the new text is ours, even where the depth is the user's
  std::uint64_t seed_ = 0;
};

}  // namespace

Outcome measure_served_ladder(Guard& guard, const Target& target, const DepthOptions& depth) {
  Recording recording(guard, target, kDepth);
  Engine& engine = recording.serve();
  Conversation talk(recording, engine);
  talk.prompts_are_private = depth.text.has_value();
  // Should the run end before its plan is made, it must still say which ladder it is.
  recording.run.protocol = "depth-server/1";
  recording.run.settings["via"] = "server";
  return recording.finish([&] {
    talk.wake({});
    DepthSettings settings = plan_ladder(recording.run, guard.options, depth, "server", engine.info.context);
    ServedLadderRunner(recording, talk, depth, std::move(settings)).run();
  });
}

}  // namespace tokdyno
