#include "lab/public_run.hpp"

#include "kinds/run_kind.hpp"
#include "record/clean_record.hpp"

namespace tokdyno {

PublicRun make_public(const Lab& lab, Run stored) {
  const FileLoader stored_files = lab.files_of(stored.id);
  if (stored.method >= 2) return {std::move(stored), stored_files};

  Run run = stored;
  Raw raw = read_raw(stored_files);
  auto changed_files = std::make_shared<std::map<std::string, std::string>>();
  if (clean_record(run, raw, {})) {
    derive(run, raw);
    *changed_files = raw_file_texts(raw);
  }
  if (const json::value record = run_to_json(run); record != run_to_json(stored))
    (*changed_files)["run.json"] = dump_pretty(record);
  const auto files = [changed_files, stored_files](const std::string& name) {
    return changed_files->contains(name) ? MaybeText(changed_files->at(name)) : stored_files(name);
  };
  return {std::move(run), files};
}

}  // namespace tokdyno
