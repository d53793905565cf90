#include "record/raw_files.hpp"

#include "os/files.hpp"

namespace tokdyno {
namespace {

// Calls `use(file name, list)` for each list.
template <class AnyRaw, class Use>
void for_each_list(AnyRaw& raw, Use use) {
  use("requests.jsonl", raw.requests);
  use("tests.jsonl", raw.tests);
  use("sensors.csv", raw.sensors);
  use("memory.csv", raw.memory);
  use("wall.csv", raw.wall);
  use("levels.jsonl", raw.levels);
  use("imported.jsonl", raw.imported);
  use("tasks.jsonl", raw.tasks);
  use("trials.jsonl", raw.trials);
  use("printed.jsonl", raw.printed);
}

template <class T>
constexpr bool kIsSample = requires(T sample) { sample.at_ns; };

template <class Sample>
std::string sample_header() {
  return join(field_names<Sample>(), ",") + '\n';
}

template <class Sample>
std::string sample_line(const Sample& sample) {
  std::string line;
  for_each_field(sample, [&](std::string_view /*name*/, const Count& value) {
    if (value) line += fmt::format_int(*value).c_str();
    line += ',';
  });
  line.back() = '\n';
  return line;
}

template <class Item, class Write>
void write_lines(const std::deque<Item>& items, Write write) {
  if constexpr (kIsSample<Item>) {
    write(sample_header<Item>());
    for (const Item& item : items) write(sample_line(item));
  } else {
    for (const Item& item : items) write(dump(encode(item)) + '\n');
  }
}

template <class Sample>
Sample parse_sample(const std::vector<std::string_view>& header, std::string_view line) {
  const auto cells = split(line, ',');
  if (cells.size() != header.size()) refuse("the line has {} cells, not {}", cells.size(), header.size());
  Sample sample;
  // The columns are usually in the order of the fields, which spares a search.
  std::size_t expected_column = 0;
  for_each_field(sample, [&](std::string_view name, auto& field) {
    std::size_t column = expected_column;
    if (column < header.size() && header[column] == name) {
      ++expected_column;
    } else {
      column = static_cast<std::size_t>(std::ranges::find(header, name) - header.begin());
    }
    if (column == cells.size() || cells[column].empty()) return;
    const auto value = to_integer(cells[column]);
    if (!value) refuse("'{}' must be a whole number", name);
    field = std::int64_t{*value};
  });
  return sample;
}

}  // namespace

void write_raw(const Path& folder, const Raw& raw) {
  for_each_list(raw, [&](const char* name, const auto& items) {
    if (items.empty()) return;
    FileWriter file(folder / name);
    write_lines(items, [&](const std::string& line) { file.write(line); });
    file.finish();
  });
}

std::map<std::string, std::string> raw_file_texts(const Raw& raw) {
  std::map<std::string, std::string> texts;
  for_each_list(raw, [&](const char* name, const auto& items) {
    if (!items.empty()) write_lines(items, [&](const std::string& line) { texts[name] += line; });
  });
  return texts;
}

FileLoader files_in(const Path& folder) {
  return [folder](const std::string& name) {
    // A link in a lab that came from elsewhere could lead to any file of ours, and an export would publish it.
    const bool present = is_file(folder / name) && !fs::is_symlink(folder / name);
    return present ? std::optional(read_file(folder / name, kLargestRunFile)) : std::nullopt;
  };
}

Raw read_raw(const FileLoader& load) {
  Raw raw;
  for_each_list(raw, [&]<class Item>(const char* name, std::deque<Item>& items) {
    const std::string text = load(name).value_or("");
    std::string_view rest = text;
    const auto header = kIsSample<Item> ? split(trim(take_line(rest)), ',') : std::vector<std::string_view>();
    const std::size_t first_number = kIsSample<Item> ? 2 : 1;
    for (std::size_t number = first_number; !rest.empty(); ++number) {
      const std::string_view line = trim(take_line(rest));
      if (line.empty()) continue;
      try {
        if constexpr (kIsSample<Item>) {
          items.push_back(parse_sample<Item>(header, line));
        } else {
          items.push_back(decode<Item>(try_parse_json(line).value_or(nullptr)));
        }
      } catch (const BadInput& error) {
        refuse("{}:{} is damaged: {}", name, number, error.what());
      }
    }
  });
  for (const Request& request : raw.requests) {
    if (request.chunk_ns.size() != request.chunk_characters.size())
      refuse("requests.jsonl is damaged: uneven chunk lists");
  }
  return raw;
}

const std::vector<std::string>& public_file_names() {
  static const auto names = [] {
    Strings list{"run.json"};
    const Raw raw;
    for_each_list(raw, [&](const char* name, const auto& /*items*/) { list.emplace_back(name); });
    return list;
  }();
  return names;
}

}  // namespace tokdyno
