#include <algorithm>
#include <set>

#include "analysis/compare.hpp"
#include "report/scores.hpp"
#include "site/views.hpp"

namespace tokdyno {

Page method_page(const LabView& lab) {
  Page page{.path = "method.html",
            .title = "Method",
            .lead = "How these numbers were made, and what they do not show.",
            .part = "method"};
  json::object& data = page.data;
  // Each protocol is described as its latest run had it; a standard run, where there is one.
  std::map<std::string, const Run*> examples;
  std::set<std::string> builds;
  std::map<std::string, json::value> benchmarks;
  for (const Run& run : lab.runs) {
    const Run*& example = examples[family_of(run)];
    if (example == nullptr || run.departures.empty() || !example->departures.empty()) example = &run;
    if (run.kind != "import") builds.insert(run.engine_build.value_or(run.server.engine));
    if (run.launch) data["launched"] = true;
    if (run.telemetry && !run.telemetry->gpus_used.empty()) data["gpu"] = true;
    for (const json::value& row : run.kind == "eval" ? run.results : json::array()) {
      json::value& known = benchmarks[score_title(text_at(row, "name"))];
      if (known.is_null() || list_at(row, "departures").empty()) known = row;
    }
  }
  for (const auto& [family, run] : examples) {
    json::object settings = run->settings;
    merge(settings, {{"shown", true}, {"departures", join(run->departures, "; ")}});
    Strings depths;
    for (const json::value& depth : list_at(settings, "depths")) depths.push_back(plain_text(depth));
    settings["depths"] = join(depths, ", ");
    data[family.starts_with("depth") ? "depth" : family] = std::move(settings);
  }
  json::array rows;
  for (const auto& [title, row] : benchmarks)
    rows.push_back({{"title", title},
                    {"tasks", at(row, "subset_tasks")},
                    {"attempts", at(row, "attempts")},
                    {"seconds", at(row, "task_time_s")},
                    {"grader", at(row, "grader")}});
  json::array machines;
  for (const MachineView& machine : lab.machines) {
    if (machine.latest->hardware)
      machines.push_back({{"title", machine.name}, {"fields", encode(machine_fields(*machine.latest->hardware))}});
  }
  data["scored"] = std::move(rows);
  data["machines"] = std::move(machines);
  data["builds"] = join(Strings(builds.begin(), builds.end()), "; ");
  return page;
}

}  // namespace tokdyno
