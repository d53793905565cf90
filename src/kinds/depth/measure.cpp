#include "kinds/depth/measure.hpp"

#include "base/hash.hpp"
#include "engine/llama_cpp_launch.hpp"
#include "measure/protocol.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kLargestDepth = std::int64_t{1} << 24;

// What a test adds to the depth, with some slack for the chat template.
std::int64_t headroom(const Options& options) {
  return std::max<std::int64_t>(512, options.max_tokens.value_or(0)) + 128;
}

// Reads one item of --depths: a number, a number of 1024s such as "4k", or "max".
std::int64_t parse_one_depth(std::string_view item) {
  if (item == "max") return kDeepest;
  const bool has_suffix = item.ends_with('k');
  const std::int64_t unit = has_suffix ? 1024 : 1;
  const Count number = to_integer(has_suffix ? item.substr(0, item.size() - 1) : item);
  const bool has_leading_zero = item.size() > 1 && item.starts_with('0');
  if (!number || *number < 0 || *number > kLargestDepth / unit || has_leading_zero)
    refuse("--depths takes a list such as 0,4k,16384, or max; '{}' is not a depth", excerpt(item));
  return *number * unit;
}

}  // namespace

void parse_depths(const std::string& list, DepthOptions& depth) {
  depth.to_the_limit = lower(trim(list)) == "max";
  depth.depths.clear();
  const std::string spaced = lower(replace_all(list, ",", " "));
  for (const auto item : words_of(spaced)) depth.depths.push_back(parse_one_depth(item));
  if (depth.depths.empty()) refuse("--depths takes a list such as 0,4k,16384, or max");
}

Room room_for_depth(const Options& options, const DepthOptions& depth) {
  if (std::ranges::count(depth.depths, kDeepest) > 0) return {.context = kLargestDepth};
  const std::int64_t needed = std::ranges::max(depth.depths) + headroom(options);
  const std::int64_t rounded_up = (needed + 1023) / 1024 * 1024;
  return {.context = std::max<std::int64_t>(4096, rounded_up)};
}

bool has_llama_bench(const Target& target) { return target.config && runs_llama_cpp_tools(*target.config); }

DepthSettings plan_ladder(Run& run, const Options& options, const DepthOptions& depth, const std::string& via,
                          const Count& context) {
  const DepthOptions standard;
  DepthSettings settings{.via = via, .repeat = depth.repeat, .pause_s = depth.pause_s};
  std::vector<std::int64_t> wanted = depth.depths;
  if (std::ranges::count(wanted, kDeepest) > 0) {
    if (!context) refuse("this server does not say how long its context is, so give --depths as numbers");
    const std::int64_t deepest = std::max<std::int64_t>(0, (*context - headroom(options)) / 256 * 256);
    std::ranges::replace(wanted, kDeepest, deepest);
    if (depth.to_the_limit) {
      wanted.push_back(0);
      for (std::int64_t step = 4096; step < deepest; step *= 4) wanted.push_back(step);
    }
  }
  std::ranges::sort(wanted);
  wanted.erase(std::ranges::unique(wanted).begin(), wanted.end());
  for (const std::int64_t step : wanted) {
    if (context && step + headroom(options) > *context) {
      settings.skipped_depths.push_back(step);
    } else {
      settings.depths.push_back(step);
    }
  }
  if (settings.depths.empty()) {
    refuse(
        "no depth fits the context of {} tokens: each needs {} more than itself. Give a longer context, or other "
        "--depths.",
        context.value_or(0), headroom(options));
  }

  // Other depths are only other rows, so they are no departure.
  note_departures(run, options, settings.generated_tokens, 1);
  settings.generated_tokens = options.max_tokens.value_or(settings.generated_tokens);
  if (depth.repeat != standard.repeat) run.departures.push_back(counted(depth.repeat, "repetition"));
  if (depth.pause_s != standard.pause_s) run.departures.push_back(fmt::format("pauses of {:g} s", depth.pause_s));
  if (depth.text && via == "server") {
    settings.text_sha256 = sha256(*depth.text);
    run.departures.emplace_back("own text");
  }
  run.protocol = fmt::format("depth-{}/1", via);
  merge(run.settings, encode(settings).as_object());
  return settings;
}

}  // namespace tokdyno
