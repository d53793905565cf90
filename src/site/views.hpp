#pragma once

#include "across/entries.hpp"
#include "report/conditions.hpp"
#include "report/presentation.hpp"
#include "site/page.hpp"

namespace tokdyno {

struct MachineView {
  std::string name;
  const Run* latest = nullptr;
  EntryList entries;
};

// All that the site shows of a lab.
struct LabView {
  explicit LabView(const std::vector<Run>& published);
  LabView(const LabView&) = delete;
  LabView& operator=(const LabView&) = delete;

  const std::vector<Run>& runs;
  const std::vector<Entry> entries;
  std::vector<MachineView> machines;  // the one with most configs first
  std::map<std::string, EntryList> models;

  [[nodiscard]] const MachineView& machine_of(const Entry& entry) const;
  // Returns the heading of a machine's section, which is empty if the lab has only one machine.
  [[nodiscard]] std::string heading_of(const MachineView& machine) const {
    return machines.size() > 1 ? machine.name : "";
  }
};

// These give the addresses of pages, from the site's root.
std::string run_folder_of(const std::string& id);
inline std::string run_href(const std::string& id) { return run_folder_of(id) + "index.html"; }
inline std::string entry_href(const std::string& id) { return fmt::format("config/{}.html", id); }
inline std::string model_href(const std::string& model) { return fmt::format("model/{}.html", slug_of(model, model)); }

// Parts that several pages have.
std::string format_reading(const Entry& entry, std::string_view key);
Cell entry_cell(const Entry& entry);
Grid speed_grid(const EntryList& entries, std::string caption);
Grid runs_grid(const RunList& runs, std::string caption);
std::vector<Field> fields_of(const json::object& fields);
std::vector<Field> machine_fields(const Hardware& hardware);
Chart kinds_chart(const RunList& chat);

// These make the site's pages. An optional page is null if it would have nothing to show.
Page home_page(const LabView& lab, const std::string& title);
std::optional<Page> rankings_page(const LabView& lab);
std::optional<Page> speed_page(const LabView& lab);
std::optional<Page> explore_page(const LabView& lab);
std::optional<Page> compare_page(const LabView& lab);
Page model_page(const LabView& lab, const std::string& model);
Page entry_page(const LabView& lab, const Entry& entry);
std::vector<Page> run_list_pages(const LabView& lab);
Page run_page(const Run& run, const Raw& raw, const Strings& files);
Page method_page(const LabView& lab);

// What the scripts of Explore and Compare work from.
json::object interactive_data(const LabView& lab);

}  // namespace tokdyno
