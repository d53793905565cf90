#include "kinds/bench/verdict.hpp"

#include "kinds/bench/kind.hpp"
#include "measure/target.hpp"
#include "view/measures.hpp"
#include "view/style.hpp"

namespace tokdyno {
namespace {

using SpeedLines = std::vector<SpeedLine>;

// Whether the difference between two speeds may be chance.
bool too_close_to_call(const Estimated& faster, const Estimated& slower) {
  const bool intervals_overlap = faster.interval && slower.interval && faster.interval->low <= slower.interval->high;
  return intervals_overlap || *slower.value > *faster.value * (1 - kRunToRunNoise);
}

// Returns the lines that have a decode speed at this depth, the fastest first.
SpeedLines fastest_at(SpeedLines lines, std::int64_t depth) {
  std::erase_if(lines, [&](const SpeedLine& line) {
    return !line.decode_tok_s.contains(depth) || !line.decode_tok_s.at(depth).value;
  });
  std::ranges::stable_sort(lines, std::greater(),
                           [&](const SpeedLine& line) { return line.decode_tok_s.at(depth).value; });
  return lines;
}

std::string on_speed(const SpeedLines& ranked, std::int64_t depth) {
  const SpeedLine& best = ranked.front();
  const Estimated& speed = best.decode_tok_s.at(depth);
  if (ranked.size() == 1) return fmt::format("{} writes {} tok/s.", best.name, format_figure(speed.value));
  Strings tied;
  for (const SpeedLine& line : ranked) {
    if (&line == &best || too_close_to_call(speed, line.decode_tok_s.at(depth))) tied.push_back(line.name);
  }
  if (tied.size() > 1)
    return fmt::format("{} are the fastest, at about {} tok/s, and too close to call.", join(tied, " and "),
                       format_figure(speed.value));
  return fmt::format("{} is the fastest: it writes {} tok/s, {:.2f} times as fast as {}.", best.name,
                     format_figure(speed.value), *speed.value / *ranked[1].decode_tok_s.at(depth).value,
                     ranked[1].name);
}

// Says how the fastest model holds up at its greatest depth, and whether another passes it there.
std::string on_depth(const SpeedLines& ranked, std::int64_t first_depth) {
  const SpeedLine& best = ranked.front();
  const auto& [depth, speed] = *best.decode_tok_s.rbegin();
  if (depth == first_depth || !speed.value) return "";
  const SpeedLine deep_best = fastest_at(ranked, depth).front();
  const Estimated& deep_speed = deep_best.decode_tok_s.at(depth);
  if (deep_best.name != best.name && !too_close_to_call(deep_speed, speed))
    return fmt::format(" With {} tokens in the context, {} is faster, at {} tok/s.", format_depth(depth),
                       deep_best.name, format_figure(deep_speed.value));
  const Estimated& shallow_speed = best.decode_tok_s.at(first_depth);
  const std::string subject =
      fmt::format(" With {} tokens in the context, {}", format_depth(depth), ranked.size() == 1 ? "it" : best.name);
  if (too_close_to_call(shallow_speed, speed)) return subject + " is no slower.";
  return fmt::format("{} keeps {:.0f}% of its speed.", subject, 100 * *speed.value / *shallow_speed.value);
}

// Returns the first two or more runs that are quantisations of one model, the largest first, as `quality` takes them.
Strings quantisations_of_one_model(std::vector<Run> runs, const Lab& lab) {
  std::erase_if(runs, [](const Run& run) {
    return !run.launch || !run.server.file_bytes || run.launch->settings.empty() ||
           !run.launch->settings.contains("kv_type_k");
  });
  std::ranges::stable_sort(runs, std::greater(), [](const Run& run) { return run.server.file_bytes; });
  for (const Run& first : runs) {
    Strings names;
    Strings files;
    for (const Run& run : runs) {
      if (base_model_of(run) != base_model_of(first) || std::ranges::contains(files, run.server.model)) continue;
      names.push_back(name_for_a_command(title_of(run), run, lab));
      files.push_back(run.server.model);
    }
    if (names.size() > 1) return names;
  }
  return {};
}

}  // namespace

std::string bench_verdict(const std::vector<Run>& runs, const Lab& lab) {
  std::vector<Run> sound = runs;
  std::erase_if(sound, [](const Run& run) { return !counts_for_headlines(run) || rows_of<BenchRow>(run).empty(); });
  SpeedLines lines;
  for (const Run& run : sound) lines.push_back(speed_line_of(run));
  const std::int64_t depth = sound.empty() ? 0 : rows_of<BenchRow>(sound.front()).front().depth;
  const SpeedLines ranked = fastest_at(lines, depth);
  if (ranked.empty()) return "No model has a result that counts.\n";

  std::string out = paragraph("", 0, on_speed(ranked, depth) + on_depth(ranked, depth));
  if (const Strings names = quantisations_of_one_model(sound, lab); !names.empty()) {
    Strings words{"quality"};
    append(words, names);
    out += fmt::format("To see what the smaller files lose: {}\n", printable(lab.command(words)));
  }
  if (ranked.size() > 1) return out + fmt::format("To choose one: {}\n", printable(lab.command({"pick"})));
  if (!sound.front().launch) return out;
  const std::string name = name_for_a_command(ranked.front().name, sound.front(), lab);
  return out + fmt::format("To use it: {}\n", printable(lab.command({"serve", name})));
}

}  // namespace tokdyno
