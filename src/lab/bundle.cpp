#include "lab/bundle.hpp"

#include "lab/public_run.hpp"

namespace tokdyno {

std::string bundle_header() { return dump(json::object{{"tokdyno_bundle", 1}}) + "\n"; }

std::string bundle_line(const Lab& lab, const std::string& id) {
  json::object files;
  const FileLoader load = make_public(lab, lab.with_results_as_stored().read(id)).files;
  for (const std::string& name : public_file_names()) {
    if (const MaybeText text = load(name)) files[name] = *text;
  }
  return dump(json::object{{"id", id}, {"files", std::move(files)}}) + "\n";
}

bool is_bundle(std::string_view text) { return contains(text.substr(0, 64), "\"tokdyno_bundle\""); }

void for_each_bundled(std::string_view text, const std::string& source,
                      const std::function<void(const std::string&, const FileLoader&)>& use) {
  std::int64_t number = 0;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    ++number;
    if (trim(line).empty()) continue;
    const json::value entry = parse_json(line, source, number);
    if (integer_at(entry, "tokdyno_bundle") > 1)
      refuse("{} is a bundle from a newer tokdyno. Upgrade to read it.", source);
    if (!at(entry, "tokdyno_bundle").is_null()) continue;
    use(excerpt(text_at(entry, "id")), [&](const std::string& name) {
      const json::value* file = object_at(entry, "files").if_contains(name);
      return file != nullptr ? MaybeText(plain_text(*file)) : std::nullopt;
    });
  }
}

}  // namespace tokdyno
