#include "kinds/depth/kind.hpp"
#include "kinds/depth/measure.hpp"
#include "measure/prose.hpp"
#include "measure/sizer.hpp"

namespace tokdyno {
namespace {

// It asks for new writing, so that a draft gains no more from the context than it would in a real conversation.
constexpr std::string_view kLadderQuestion = "\n\nNow write a long story of your own about a journey by sea.";

// Tokens of the question and the template after the new text, which are read with it.
constexpr std::int64_t kUsualTail = 40;

// A prompt is the depth, which the server keeps in its cache, then text that it has not seen, then the question.
class ServedLadderRunner {
 public:
  ServedLadderRunner(Recording& recording, Conversation& talk, const DepthOptions& options, DepthSettings settings)
      : recording_(recording), talk_(talk), own_text_(options.text), settings_(std::move(settings)) {}

  void run() {
    Sizer sizer(talk_, builder());
    fresh_sizer_.emplace(talk_, [this](std::size_t bytes) { return ask(0, prose(bytes, ++seed_), 4); });
    const auto tests = 2 * std::ssize(settings_.depths);
    talk_.pace.plan(tests * settings_.repeat, settings_.generated_tokens / 2,
                    settings_.depths.back() + tests / 2 * settings_.repeat * settings_.prompt_tokens,
                    tests * from_seconds(settings_.pause_s));
    for (std::int64_t round = 0; round < recording_.options().warmup.value_or(1); ++round) {
      talk_.send(ask(0, prose(fresh_sizer_->bytes_for(settings_.prompt_tokens - kUsualTail), ++seed_), 4),
                 {.row = std::string(kWarmUp)});
    }
    talk_.pace.announce();
    for (const std::int64_t depth : settings_.depths) {
      if (!test_depth(depth, sizer)) return skip_from(depth);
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

  [[nodiscard]] Sizer::Builder builder() const {
    return [this](std::size_t bytes) { return ask(bytes, "", 4); };
  }

  // As near to the test's tokens as can be without passing them, which would cost the engine a second batch.
  Ask prompt_test(std::size_t depth_bytes, std::int64_t reusable) {
    const Sizer& sizer = *fresh_sizer_;
    std::size_t bytes = sizer.bytes_for(settings_.prompt_tokens - kUsualTail);
    ++seed_;
    Ask test = ask(depth_bytes, prose(bytes, seed_), 4);
    for (int attempt = 0; attempt < 6 && reusable > 0; ++attempt) {
      const Count tokens = talk_.count_prompt(test);
      const std::int64_t spare = tokens ? settings_.prompt_tokens - (*tokens - reusable) : 0;
      if (spare >= 0 && spare <= 12) break;
      bytes = spare > 0 ? bytes + sizer.bytes_for(spare - 6) : bytes - std::min(bytes, sizer.bytes_for(6 - spare));
      test = ask(depth_bytes, prose(bytes, seed_), 4);
    }
    return test;
  }

  bool test_depth(std::int64_t depth, Sizer& sizer) {
    talk_.pace.begin_phase(fmt::format("Filling the context to {}", counted(depth, "token")), 0);
    const auto bytes = sizer.fit(builder(), depth);
    if (!bytes) return false;
    if (talk_.send(ask(*bytes, "", 4), {.row = std::string(kWarmUp), .label = "fill"}).http_status / 100 == 4 &&
        depth > 0)
      return false;
    // A second shows how much of the prompt the server will reuse.
    const std::int64_t reusable =
        talk_.send(ask(*bytes, "", 4), {.row = std::string(kWarmUp), .label = "fill"}).server.cached_tokens.value_or(0);

    for (const bool generation : {false, true}) {
      const std::string row =
          generation ? test_name(0, settings_.generated_tokens, depth) : test_name(settings_.prompt_tokens, 0, depth);
      talk_.pace.begin_phase(row, settings_.repeat);
      recording_.clock().wait(from_seconds(settings_.pause_s));
      const auto make_test = [&] {
        return generation ? ask(*bytes, "", settings_.generated_tokens)
                          : prompt_test(*bytes, reusable >= depth / 2 ? reusable : 0);
      };
      for (int round = 0; round < settings_.repeat; ++round) {
        talk_.measure(make_test,
                      {.row = row,
                       .round = round,
                       .least_prompt_tokens = (depth + (generation ? 0 : settings_.prompt_tokens / 2)) * 19 / 20});
      }
    }
    return true;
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
    ServedLadderRunner(recording, talk, depth,
                       plan_ladder(recording.run, guard.options, depth, "server", engine.info.context))
        .run();
  });
}

}  // namespace tokdyno
