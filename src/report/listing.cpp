#include "report/listing.hpp"

#include "kinds/run_kind.hpp"
#include "report/presentation.hpp"
#include "view/style.hpp"

namespace tokdyno {

Table empty_listing() {
  return {.header = {"Run", "Kind", "Config or model", "Engine", "Status", "Result"}, .text_columns = 6};
}

std::string render_listing(const Table& listing) {
  std::string table = listing.plain();
  if (!contains(table, "\n\n")) return table;
  // Too wide for the terminal: two lines a run read better than blocks of columns.
  std::string out;
  for (const Strings& cells : listing.rows) {
    const std::string& id = cells[0];
    const std::string& kind = cells[1];
    const std::string& title = cells[2];
    const std::string& engine = cells[3];
    const std::string& status = cells[4];
    const std::string& result = cells[5];
    out += styled(printable(id), Style::bold) + printable(fmt::format("  {} · {} · {}", kind, title, engine)) + '\n';
    out += paragraph("  ", 2, result.empty() ? status : fmt::format("{}: {}", status, result));
  }
  return out;
}

Strings listing_line(const Run& run) {
  const RunKind& kind = kind_of(run);
  const std::string variant = kind.variant != nullptr ? kind.variant(run) : "";
  return {run.id,
          variant.empty() ? run.kind : fmt::format("{} ({})", run.kind, variant),
          excerpt(title_of(run), 48),
          run.server.engine,
          status_with_tags(run),
          headline_of(run)};
}

}  // namespace tokdyno
