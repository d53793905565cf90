#pragma once

#include "record/raw_files.hpp"
#include "record/run.hpp"

namespace tokdyno {

// tokdyno.toml.
struct LabSettings {
  MaybeText title;
  Strings withhold;  // runs
};
BOOST_DESCRIBE_STRUCT(LabSettings, (), (title, withhold))

// Its message names the run.
struct UnreadableRun : BadInput {
  using BadInput::BadInput;
};

// A folder of plain files, fit for git: configs/ and runs/ID/.
class Lab {
 public:
  // `given`, else TOKDYNO_LAB, else the nearest folder upward with a tokdyno.toml, else the user's data folder.
  static Lab locate(const std::string& given);
  // For a command that only reads: a folder that is given must be there.
  static Lab existing(const std::string& given);

  // The same lab, but its runs keep their results as the JSON that is stored, with any fields of a newer tokdyno. It is
  // for passing runs on, since rows_of() cannot read them.
  [[nodiscard]] Lab with_results_as_stored() const;

  [[nodiscard]] const Path& root() const { return root_; }
  [[nodiscard]] Path configs_folder() const { return root_ / "configs"; }
  [[nodiscard]] Path run_folder(const std::string& id) const { return root_ / "runs" / id; }
  // Makes the lab if it is new.
  void create() const;
  // For unfinished things; git ignores it.
  [[nodiscard]] Path work_folder() const;

  // Oldest first.
  [[nodiscard]] Strings ids() const;
  [[nodiscard]] LabSettings settings() const;
  // Less those that are withheld.
  [[nodiscard]] Strings published_ids() const;
  // Oldest first. A damaged run is named and skipped. One that is withheld is left out, or else gets that tag.
  void for_each_run(const std::function<void(Run&&)>& use, bool withheld_too = false) const;
  // The same for these runs, whether or not they are withheld.
  void for_each_of(const Strings& all, const std::function<void(Run&&)>& use) const;
  // The run that `name` means: an id, a unique part of one, or "last".
  [[nodiscard]] MaybeText find(const std::string& name) const;
  // As find, but refuses a name that means none.
  [[nodiscard]] std::string require(const std::string& name) const;
  [[nodiscard]] Run read(const std::string& id) const;
  // For the terminal: with its commands and errors whole, where this machine still has its private folder.
  [[nodiscard]] Run read_whole(const std::string& id) const;
  [[nodiscard]] FileLoader files_of(const std::string& id) const { return files_in(run_folder(id)); }

 private:
  explicit Lab(Path root) : root_(std::move(root)) {}

  Path root_;
  bool results_as_stored_ = false;
};

// A run under construction. It enters runs/ whole, by one rename, or not at all.
class Draft {
 public:
  explicit Draft(Lab lab);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  // Logs, transcripts and the user's own prompts. Nothing exports it, and git ignores it.
  [[nodiscard]] Path private_folder() const { return folder_ / "run" / "private"; }
  // Removed with the draft.
  [[nodiscard]] Path scratch_folder() const { return folder_; }
  // Keeps the record as it was before it was cleaned, for Lab::read_whole().
  void keep_whole(Run run) const;
  void commit(const Run& run, const Raw& raw);

 private:
  Lab lab_;
  Path folder_;
  Descriptor in_use_;
};

}  // namespace tokdyno
