#include "site/site.hpp"

#include "lab/public_run.hpp"
#include "os/parallel.hpp"
#include "os/system.hpp"
#include "report/export.hpp"
#include "site/folder.hpp"
#include "site/views.hpp"

namespace tokdyno {
namespace {

// Calls `use` with the index of each run, in parallel. A run that cannot be read is reported, and added to `skipped`.
void try_each(const Strings& ids, const std::function<void(std::size_t)>& use, Strings& skipped) {
  std::mutex mutex;
  for_each_in_parallel(ids.size(), [&](std::size_t i) {
    try {
      use(i);
      return;
    } catch (const UnreadableRun& error) {
      say(fmt::format("Skipped: {}", error.what()));
    } catch (const BadInput& error) {
      say(fmt::format("Skipped: run {}: {}", ids[i], error.what()));
    }
    const std::lock_guard lock(mutex);
    skipped.push_back(ids[i]);
  });
  std::ranges::sort(skipped);
}

// The site's folder refused a file. This is no BadInput, so that try_each() does not take it for a damaged run.
struct Unwritable : Failure {
  using Failure::Failure;
};

void publish_run(const Lab& lab, const Run& run, const Frame& frame, SiteFolder& folder) {
  std::map<std::string, std::string> files;
  Strings names;
  const FileLoader load = run.method < 2 ? make_public(lab, lab.read(run.id)).files : lab.files_of(run.id);
  for (const std::string& name : public_file_names()) {
    MaybeText text = load(name);
    if (!text) continue;
    names.push_back(name);
    files[name] = std::move(*text);
  }
  const Raw raw =
      read_raw([&](const std::string& name) { return files.contains(name) ? MaybeText(files[name]) : std::nullopt; });
  files["index.html"] = render_page(frame, run_page(run, raw, names));
  try {
    for (const auto& [name, text] : files) folder.write(run_folder_of(run.id) + name, text);
  } catch (const BadInput& error) {
    throw Unwritable(error.what());
  }
}

// Puts the site's top-level pages into `pages`, and returns the frame whose menu lists them. A page that has nothing to
// show is left out.
Frame frame_of(const LabView& view, const std::string& title, std::vector<Page>& pages) {
  pages = {home_page(view, title)};
  for (auto* make : {rankings_page, speed_page, explore_page, compare_page}) {
    if (auto page = make(view)) pages.push_back(std::move(*page));
  }
  std::ranges::move(run_list_pages(view), std::back_inserter(pages));
  pages.push_back(method_page(view));
  Frame frame{title, {}, fmt::format("Measured with tokdyno {}.", tool_version())};
  for (const Page& page : pages) {
    if (!page.path.starts_with("runs-")) frame.menu.push_back({frame.menu.empty() ? "Home" : page.title, page.path});
  }
  return frame;
}

CsvSheet configs_sheet(const LabView& view) {
  CsvSheet sheet;
  for (const Entry& entry : view.entries) {
    json::value line = encode(entry);
    line.get_object()["tags"] = join(entry.tags, "; ");
    sheet.add_line(line);
  }
  return sheet;
}

// The results of another release's run keep just the fields that it stored, as in `export`, unless the cleaning of
// private text changed them.
Run as_exported(const Lab& lab, const Run& run) {
  if (run.method == kMethod) return run;
  const Run as_stored = lab.with_results_as_stored().read(run.id);
  const Run uncleaned = lab.read(run.id);
  Run published = run;
  if (run.results.to_json() == uncleaned.results.to_json()) published.results = as_stored.results;
  if (run.findings.to_json() == uncleaned.findings.to_json()) published.findings = as_stored.findings;
  return published;
}

CsvSheet runs_sheet(const Lab& lab, const LabView& view) {
  CsvSheet sheet;
  for (const Run& run : view.runs) sheet.add(as_exported(lab, run));
  return sheet;
}

void write_overviews(const Lab& lab, const LabView& view, const Frame& frame, const std::vector<Page>& pages,
                     SiteFolder& folder) {
  const auto write_csv = [&](const char* name, const CsvSheet& sheet) {
    folder.write_in_parts(name, [&](const TextSink& sink) { sheet.write(sink); });
  };
  const auto list_runs = [&](const TextSink& sink) {
    JsonListWriter list(sink);
    for (const Run& run : view.runs) list.add(dump(run_to_json(as_exported(lab, run))));
    list.finish();
  };
  std::vector<std::function<void()>> jobs{
      [&] { write_csv("data/runs.csv", runs_sheet(lab, view)); },
      [&] { folder.write_in_parts("data/runs.json", list_runs); },
      [&] { folder.write("data/configs.json", dump(encode(view.entries)) + "\n"); },
      [&] { write_csv("data/configs.csv", configs_sheet(view)); },
      // This data is a script and not JSON, since a page that is opened from a folder may not fetch.
      [&] { folder.write("data/lab.js", fmt::format("window.lab = {};\n", dump(interactive_data(view)))); }};
  const auto publish = [&](const Page& page) { folder.write(page.path, render_page(frame, page)); };
  for (const Page& page : pages) jobs.emplace_back([&] { publish(page); });
  for (const Entry& entry : view.entries) jobs.emplace_back([&] { publish(entry_page(view, entry)); });
  for (const auto& model : view.models) jobs.emplace_back([&] { publish(model_page(view, model.first)); });
  for (const auto& asset : page_assets())
    jobs.emplace_back([&, asset] { folder.write("assets/" + asset.first, asset.second); });
  jobs.emplace_back([&] { folder.write(".nojekyll", ""); });
  for_each_in_parallel(jobs.size(), [&](std::size_t i) { jobs[i](); });
}

}  // namespace

SiteSummary build_site(const Lab& lab, const Path& out, std::string title) {
  if (trim(title).empty()) title = lab.settings().title.value_or("");
  if (trim(title).empty()) title = "Local LLM results";
  Strings ids = lab.published_ids();
  SiteSummary summary{.index = fs::absolute(out / "index.html").lexically_normal(),
                      .withheld = std::ssize(lab.ids()) - std::ssize(ids)};
  std::vector<Run> runs(ids.size());
  try_each(ids, [&](std::size_t i) { runs[i] = make_public(lab, lab.read(ids[i])).run; }, summary.skipped);

  // Damaged raw data shows only as its page is made. That is rare, and then all begins again without the run.
  std::optional<SiteFolder> folder;
  while (true) {
    std::erase_if(
        runs, [&](const Run& run) { return run.id.empty() || std::ranges::binary_search(summary.skipped, run.id); });
    if (runs.empty()) refuse("the lab {} has no run to publish. `tokdyno chat` makes one.", lab.root().string());
    folder.emplace(out);
    ids.clear();
    for (const Run& run : runs) ids.push_back(run.id);
    const LabView view(runs);
    std::vector<Page> pages;
    const Frame frame = frame_of(view, title, pages);
    const std::size_t skipped = summary.skipped.size();
    try {
      try_each(ids, [&](std::size_t i) { publish_run(lab, runs[i], frame, *folder); }, summary.skipped);
    } catch (const Unwritable& error) {
      refuse("{}", error.what());
    }
    if (summary.skipped.size() > skipped) continue;
    write_overviews(lab, view, frame, pages, *folder);
    folder->finish();
    summary.runs = std::ssize(runs);
    summary.configs = std::ssize(view.entries);
    return summary;
  }
}

}  // namespace tokdyno
