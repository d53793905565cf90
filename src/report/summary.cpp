#include "report/summary.hpp"

#include <array>

#include "report/conditions.hpp"
#include "report/presentation.hpp"
#include "view/style.hpp"

namespace tokdyno {
namespace {

Style style_of(Verdict verdict) {
  constexpr std::array kStyles{Style::good, Style::warning, Style::bad, Style::faint};
  return kStyles.at(static_cast<std::size_t>(verdict));
}

std::string verdict_line(const Run& run, const std::string& facts) {
  const std::string word = styled(upper(verdict_of(run)), style_of(colour_of_verdict(run)));
  const std::string tags =
      run.tags.empty() ? "" : "  " + styled(printable("[" + join(run.tags, ", ") + "]"), Style::warning);
  return fmt::format("{}  {}{}\n", word, facts, tags);
}

// "Warning: …", for a check that needs attention.
std::string render_remark(const Check& check) {
  constexpr std::array<std::string_view, 4> kWords{"pass", "Warning:", "FAILED:", "Unknown:"};
  const std::string_view word = kWords.at(static_cast<std::size_t>(check.result));
  return paragraph(styled(word, style_of(check.result)) + " ", word.size() + 1, check.detail);
}

// A line of the list of all checks.
std::string render_check(const Check& check) {
  constexpr std::size_t kLeadWidth = 25;
  const std::string verdict = styled(fmt::format("{:<7}", name_of(check.result)), style_of(check.result));
  return paragraph(fmt::format("  {} {:<14} ", verdict, printable(check.name)), kLeadWidth, check.detail);
}

std::string render_fields(const std::string& title, const json::object& fields) {
  std::string out;
  for (const auto& [name, text] : described_fields(fields))
    out += fmt::format("  {:<22} {}\n", printable(name), printable(text));
  return out.empty() ? "" : fmt::format("\n{}\n{}", styled(title, Style::bold), out);
}

std::string render_figures(const Run& run) {
  const Presentation shown = present(run);
  std::string out = styled(printable(shown.heading), Style::bold) + '\n' + verdict_line(run, shown.facts);
  for (const Check& check : run.checks) {
    if (check.result == Verdict::fail) out += render_remark(check);
  }
  for (const Table& table : shown.tables) out += '\n' + table.plain();
  if (!shown.notes.empty()) out += '\n';
  for (const std::string& note : shown.notes) out += paragraph("", 0, note);
  return out;
}

}  // namespace

std::string render_summary(const Run& run) {
  std::string attention;
  for (const Check& check : run.checks) {
    // An unknown is worth a line only where it bears on the figures, and the run is otherwise good.
    const bool doubt = check.result == Verdict::unknown && run.status == Status::valid &&
                       (check.name == "cold_cache" || check.name == "sole_client");
    if (check.result == Verdict::warn || doubt) attention += render_remark(check);
  }
  return render_figures(run) + (attention.empty() ? "" : "\n" + attention);
}

std::string render_details(const Run& run) {
  std::string out = render_figures(run);
  if (!run.checks.empty()) out += "\n" + styled("Checks", Style::bold) + "\n";
  for (const Check& check : run.checks) out += render_check(check);
  for (const auto& [title, fields] : conditions_of(run)) out += render_fields(title, fields);
  return out;
}

}  // namespace tokdyno
