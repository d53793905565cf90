#include "site/page.hpp"

#include <kainjow/mustache.hpp>

#include "embedded.hpp"
#include "view/cells.hpp"

namespace tokdyno {
namespace {

namespace mustache = kainjow::mustache;

// What is null or empty is false, so that a template can ask whether it is there.
mustache::data to_data(const json::value& value) {
  if (value.is_object()) {
    mustache::data fields;
    for (const auto& [key, item] : value.get_object()) fields[key] = to_data(item);
    return fields;
  }
  if (value.is_array()) {
    mustache::data items(mustache::data::type::list);
    for (const json::value& item : value.get_array()) items.push_back(to_data(item));
    return items;
  }
  const bool absent = value.is_null() || value == "";
  return absent || value.is_bool() ? mustache::data(value == true) : mustache::data(printable(plain_text(value)));
}

// Fills the named template of web/pages. Parsing a template costs more than filling it, so parsed templates are kept.
// Filling changes a template, so each thread keeps its own.
std::string fill(const std::string& name, const json::value& data) {
  thread_local std::map<std::string, mustache::mustache> parsed;
  if (!parsed.contains(name)) {
    const auto* file =
        std::ranges::find(embedded::pages, name + ".html", [](const auto& entry) { return entry.first; });
    parsed.emplace(name, std::string(file->second));
  }
  return parsed.at(name).render(to_data(data));
}

std::string percent(double share) { return fmt::format("{:.1f}", 100 * std::clamp(share, 0.0, 1.0)); }

json::value chart_data(const Chart& chart) {
  double top = 0;
  for (const Bar& bar : chart.bars) top = std::max({top, bar.value, bar.high.value_or(0)});
  if (top == 0) top = 1;
  json::array bars;
  for (const Bar& bar : chart.bars) {
    const bool has_ends = bar.low && bar.high && bar.low < bar.high;
    bars.push_back(
        {{"label", bar.label},
         {"href", bar.href},
         {"text", bar.text},
         {"tags", encode(bar.tags)},
         {"width", percent(bar.value / top)},
         {"from", has_ends ? percent(*bar.low / top) : ""},
         {"span", has_ends ? percent((*bar.high - *bar.low) / top) : ""},
         {"ends", has_ends ? fmt::format("{} to {}", format_figure(bar.low), format_figure(bar.high)) : ""}});
  }
  const json::object lines{{"form", chart.form}, {"x", chart.x}, {"y", chart.y}, {"series", encode(chart.series)}};
  return {{"title", chart.title},
          {"caption", chart.caption},
          {"ranked", chart.ranked},
          {"bars", std::move(bars)},
          {"lines", chart.bars.empty() ? dump(lines) : ""}};
}

// Renders a row at a time, since a table may have thousands, and the template's data is many times their size.
std::string render_grid(const Grid& grid, const std::string& root) {
  std::string rows;
  for (const auto& row : grid.rows) {
    json::array cells;
    for (std::size_t i = 0; i < row.size(); ++i) {
      json::value cell = encode(row[i]);
      merge(cell.get_object(), {{"numeric", grid.columns[i].numeric}, {"names_row", grid.columns[i].names_row}});
      cells.push_back(std::move(cell));
    }
    rows += fill("row", {{"root", root}, {"cells", std::move(cells)}});
  }
  const std::string table =
      fill("grid", {{"caption", grid.caption}, {"columns", encode(grid.columns)}, {"sortable", grid.sortable}});
  return replace_all(table, "<!--rows-->", rows);
}

std::string render_section(const Section& section, const std::string& root) {
  json::array charts;
  for (const Chart& chart : section.charts) {
    if (!chart.bars.empty() ||
        std::ranges::any_of(chart.series, [](const Series& series) { return !series.points.empty(); }))
      charts.push_back(chart_data(chart));
  }
  std::string grids;
  for (const Grid& grid : section.grids) {
    if (!grid.rows.empty()) grids += render_grid(grid, root);
  }
  if (section.cards.empty() && charts.empty() && grids.empty() && section.command.empty() && section.fields.empty() &&
      section.paragraphs.empty() && section.links.empty())
    return "";
  const auto group = [](json::value items) {
    return items.get_array().empty() ? json::value() : json::value{{"each", std::move(items)}};
  };
  const json::value data{{"root", root},
                         {"heading", section.heading},
                         {"note", section.note},
                         {"folded", section.folded},
                         {"cards", group(encode(section.cards))},
                         {"charts", group(std::move(charts))},
                         {"command", section.command},
                         {"fields", group(encode(section.fields))},
                         {"paragraphs", encode(section.paragraphs)},
                         {"links", group(encode(section.links))}};
  const std::string form = section.form.empty() ? "" : fill(section.form, section.form_data);
  return replace_all(replace_all(fill("section", data), "<!--form-->", form), "<!--grids-->", grids);
}

}  // namespace

std::string render_page(const Frame& frame, const Page& page) {
  std::string root;  // the way from this page up to the site's root
  for (const char letter : page.path) {
    if (letter == '/') root += "../";
  }
  std::string body;
  if (!page.part.empty()) {
    json::object data = page.data;
    data["root"] = root;
    body = fill(page.part, std::move(data));
  }
  for (const Section& section : page.sections) body += render_section(section, root);
  std::vector<Link> menu = frame.menu;
  for (Link& item : menu) item.current = item.href == page.path;
  const json::value data{{"root", root},
                         {"site", frame.name},
                         {"home", frame.menu.front().href},
                         {"menu", encode(menu)},
                         {"footer", frame.footer},
                         {"title", page.title},
                         {"lead", page.lead},
                         {"parent", encode(page.parent)},
                         {"verdict", encode(page.verdict)},
                         {"tags", encode(page.tags)},
                         {"part", page.part}};
  return replace_all(fill("layout", data), "<!--body-->", body);
}

std::map<std::string, std::string_view> page_assets() { return {embedded::assets.begin(), embedded::assets.end()}; }

}  // namespace tokdyno
