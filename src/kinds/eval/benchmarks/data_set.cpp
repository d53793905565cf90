#include "kinds/eval/benchmarks/data_set.hpp"

#include <fstream>

#include "kinds/eval/sandbox/python.hpp"
#include "net/download.hpp"
#include "os/file_hash.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kLargestDataFile = 512 * kMiB;
constexpr std::int64_t kMostRows = 100'000;

bool is_parquet(const Path& file) {
  std::string magic(4, ' ');
  std::ifstream(file).read(magic.data(), 4);
  return magic == "PAR1";
}

Path parquet_as_lines(const Path& file) {
  Path lines = evals_folder() / "data" / (file_sha256(file) + ".jsonl");
  if (is_file(lines)) return lines;
  make_folder(lines.parent_path());
  const Path draft = lines.string() + "." + random_hex(8);
  const Output output = run_captured(Python("parquet").command("read_parquet.py", {fs::absolute(file), draft}));
  if (output.status != 0) {
    fs::remove(draft);
    refuse("cannot read {} as Parquet: {}", file.string(), last_lines(output.text, 1));
  }
  fs::rename(draft, lines);
  return lines;
}

Path download_data_set(const DataSet& set) {
  Path file = evals_folder() / "data" / set.revision / Path(set.file).filename();
  const std::string remedy =
      fmt::format("give a copy of {} with `eval --data {}=FILE`, or under [data] in your settings",
                  Path(set.file).filename().string(), set.benchmark);
  try {
    download(hub_file(std::string("datasets/") + set.repository, set.revision, set.file, set.bytes, set.sha256), file);
  } catch (const Failure& error) {
    if (dynamic_cast<const AccessDenied*>(&error) == nullptr || std::string_view(set.benchmark) != "gpqa")
      refuse("cannot get the data of {}: {}\nWithout the hub, {}.", set.benchmark, error.what(), remedy);
    refuse(
        "GPQA is gated, so that its questions stay out of training data. To get it:\n"
        "  1. Sign in at https://huggingface.co/datasets/{} and accept its terms.\n"
        "  2. Make a read token at https://huggingface.co/settings/tokens.\n"
        "  3. Run this command again with the token in HF_TOKEN{}.\n"
        "Or {}. --benchmark runs the others without it.",
        set.repository, env("HF_TOKEN") ? " (the one there now was refused)" : "", remedy);
  }
  return file;
}

}  // namespace

void read_rows(const Path& file, const RowUser& use) {
  if (!is_file(file)) refuse("there is no data file {}", file.string());
  const std::string text = read_utf8(is_parquet(file) ? parquet_as_lines(file) : file, kLargestDataFile);
  std::int64_t rows = 0;
  const RowUser counting = [&](const json::value& row) {
    ++rows;
    if (rows > kMostRows) refuse("the file has more than the limit of {} rows", kMostRows);
    if (!row.is_object()) refuse("expected a JSON object");
    use(row);
  };
  const bool is_json =
      trim(text).starts_with('{') || trim(text).starts_with('[') || contains(lower(file.extension().string()), "json");
  if (is_json) {
    for_each_json_row(text, file.string(), counting);
  } else {
    for_each_csv_row(text, file.string(), counting);
  }
  if (rows == 0) refuse("{} holds no task", file.string());
}

bool has_semicolons(const Path& file) {
  if (is_parquet(file)) return false;
  const std::string text = read_utf8(file, kLargestDataFile);
  std::string_view rest = text;
  while (!rest.empty()) {
    const std::string line = lower(take_line(rest));
    if (line.contains("answer")) return !line.contains(':') && line.contains(';');
  }
  return false;
}

void read_data_set(const DataSet& set, const EvalOptions& options, BenchmarkPlan& plan, const RowUser& use) {
  const auto own = options.data.find(set.benchmark);
  const Path file = own != options.data.end() ? Path(own->second) : download_data_set(set);
  read_rows(file, use);
  if (file_sha256(file) != set.sha256) plan.departures.emplace_back("not the pinned data");
}

MaybeText optional_field(const json::value& row, std::initializer_list<std::string_view> names) {
  for (const auto name : names) {
    for (const auto& [key, value] : object_at(row, "")) {
      if (lower(key) != lower(name) || value.is_null()) continue;
      if (value.is_structured()) refuse("'{}' must be a text or a number", name);
      if (std::string text(trim(plain_text(value))); !text.empty()) return text;
    }
  }
  return std::nullopt;
}

std::string field_of(const json::value& row, std::initializer_list<std::string_view> names) {
  MaybeText text = optional_field(row, names);
  if (!text) refuse("the row has no '{}'", *names.begin());
  return std::move(*text);
}

}  // namespace tokdyno
