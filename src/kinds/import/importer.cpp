#include "kinds/import/importer.hpp"

#include "base/hash.hpp"
#include "kinds/import/kind.hpp"
#include "kinds/import/results.hpp"
#include "lab/bundle.hpp"
#include "os/console.hpp"
#include "os/files.hpp"
#include "record/clean_record.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kLargestImport = 64 * kMiB;

// Hashes the figures alone, so that the same results under another file name, in another encoding or after a
// spreadsheet's rounding make no second run.
std::string results_hash(const Import& found) {
  std::string text;
  for (const ImportedTest& test : found.tests) {
    text += fmt::format("{}\t{}\t{:.6g}\t{}\n", test.name, test.model, test.tok_s.value_or(0),
                        test.tok_s ? "" : dump(encode(test.samples_ns)));
  }
  return sha256(text);
}

Import read_foreign(const std::string& file, const std::string& source) {
  const std::string text = read_text(file, kLargestImport);
  if (is_bundle(text))
    refuse("{} is a bundle, which `tokdyno verify` checks. To add runs to a lab, copy their folders into its runs/.",
           source);
  return read_results(text, source);
}

// Sums up one field of all the tests, as "a" or as "a and 2 more".
std::string all_named(const Raw& raw, std::string ImportedTest::* field) {
  std::set<std::string> names;
  for (const ImportedTest& test : raw.imported) names.insert(test.*field);
  return raw.imported.front().*field + (names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "");
}

// Moves the settings that all the tests share out of each test, and returns them.
json::object take_common_settings(Raw& raw) {
  json::object common;
  for (const auto& field : raw.imported.front().settings) {
    const auto has_it = [&](const ImportedTest& test) {
      const json::value* own = test.settings.if_contains(field.key());
      return own != nullptr && *own == field.value();
    };
    if (std::ranges::all_of(raw.imported, has_it)) common[field.key()] = field.value();
  }
  for (ImportedTest& test : raw.imported) {
    json::object own;
    for (const auto& [key, value] : test.settings) {
      if (!common.contains(key)) own[key] = value;
    }
    test.settings = std::move(own);
  }
  return common;
}

}  // namespace

void Importer::read_new_runs() {
  const Strings ids = lab_.ids();
  Strings unread;
  std::ranges::set_difference(ids, read_ids_, std::back_inserter(unread));
  lab_.for_each_of(unread, [&](Run&& run) {
    if (is_of_kind(run, kImport)) known_[decode<ImportSettings>(run.settings).results_sha256] = run.id;
  });
  read_ids_ = ids;
}

Imported Importer::import_file(const std::string& file, const std::string& model) {
  const std::string source = file == "-" ? "standard input" : file;
  Import found = read_foreign(file, source);
  const std::string hash = results_hash(found);
  // Held until the run is stored, so that another import of the same results finds it.
  const Descriptor turn = lock_file(lab_.work_folder() / "import.lock");
  read_new_runs();
  if (known_.contains(hash) && found.incomplete + found.unread > 0)
    say(fmt::format("{}: {} could not be read.", source, counted(found.incomplete + found.unread, "more result")));
  if (known_.contains(hash)) return {lab_.read(known_[hash]), true};

  Raw raw{.imported = {std::make_move_iterator(found.tests.begin()), std::make_move_iterator(found.tests.end())}};
  found.tests = std::vector<ImportedTest>();
  for (ImportedTest& test : raw.imported) {
    if (test.model.empty()) test.model = model.empty() ? "unnamed model" : model;
    // The file may come from another machine, whose folders no rule could know.
    if (json::value* path = test.settings.if_contains("model_filename")) {
      const std::string text = plain_text(*path);
      *path = text.substr(text.find_last_of("/\\") + 1);
    }
    if (test.model.starts_with('/')) test.model = Path(test.model).filename();
  }
  Run run = new_run(kImport.name);
  run.protocol = "import/1";
  run.server = {.engine = all_named(raw, &ImportedTest::tool), .model = all_named(raw, &ImportedTest::model)};
  run.settings = encode(ImportSettings{hash, found.incomplete, take_common_settings(raw), found.unread}).as_object();
  clean_record(run, raw, {});
  derive(run, raw);
  Draft(lab_).commit(run, raw);
  known_[hash] = run.id;
  return {std::move(run)};
}

}  // namespace tokdyno
