#pragma once

#include "record/origin.hpp"
#include "record/raw_files.hpp"
#include "record/run.hpp"

namespace tokdyno {

// What a lab's tokdyno.toml holds.
struct LabSettings {
  MaybeText title;
  Strings withhold;  // the runs that are not to be published
};
BOOST_DESCRIBE_STRUCT(LabSettings, (), (title, withhold))

// A stored run cannot be read. The message names the run.
struct UnreadableRun : BadInput {
  using BadInput::BadInput;
};

// A folder of plain files, fit for git: configs/ and runs/ID/.
class Lab {
 public:
  // Finds the lab: `given`, else TOKDYNO_LAB, else the nearest folder upward with a tokdyno.toml, else the user's data
  // folder.
  static Lab locate(const std::string& given);
  // Finds the lab as locate() does, but refuses a `given` folder that is absent. It is for commands that only read.
  static Lab existing(const std::string& given);

  // The same lab, but its runs keep their results as the JSON that is stored, with any fields of a newer tokdyno. It is
  // for passing runs on, since rows_of() cannot read them.
  [[nodiscard]] Lab with_results_as_stored() const;

  [[nodiscard]] const Path& root() const { return root_; }
  [[nodiscard]] Path configs_folder() const { return root_ / "configs"; }
  [[nodiscard]] Path run_folder(const std::string& id) const { return root_ / "runs" / id; }
  // Makes the lab if it is new.
  void create() const;
  // Makes and returns the folder for unfinished work, which git ignores.
  [[nodiscard]] Path work_folder() const;

  // Returns the ids of all runs, oldest first.
  [[nodiscard]] Strings ids() const;
  [[nodiscard]] LabSettings settings() const;
  // Returns the ids of the runs that are not withheld, oldest first.
  [[nodiscard]] Strings published_ids() const;
  // Calls `use` for each run, oldest first. A damaged run is named and skipped. A withheld run is left out or, with
  // `withheld_too`, gets the tag "withheld".
  void for_each_run(const std::function<void(Run&&)>& use, bool withheld_too = false) const;
  // Calls `use` for each of these runs, whether or not it is withheld. A damaged run is named and skipped.
  void for_each_of(const Strings& all, const std::function<void(Run&&)>& use) const;
  // Returns the id of the run that `name` means. A name is an id, a unique part of one, or "last".
  [[nodiscard]] MaybeText find(const std::string& name) const;
  // Returns the latest run that `name` stands for, as is_named() has it, among those that are `wanted`.
  [[nodiscard]] std::optional<Run> latest_named(const std::string& name,
                                                const std::function<bool(const Run&)>& wanted = nullptr) const;
  // Returns the id that find() gives, or else that of the latest run of this name. It refuses a name that means no run.
  [[nodiscard]] std::string require(const std::string& name) const;
  [[nodiscard]] Run read(const std::string& id) const;
  // Reads a run for the terminal. Its commands and errors are not redacted, if the run still has its private folder.
  [[nodiscard]] Run read_whole(const std::string& id) const;
  // It is null for a run that has no private folder here.
  [[nodiscard]] std::optional<Origin> origin_of(const std::string& id) const;
  // Writes a tokdyno command that works on this lab when it is pasted, such as "tokdyno serve a --lab b".
  [[nodiscard]] std::string command(const Strings& words) const;
  // What such a command must end with: " --lab b", or nothing.
  [[nodiscard]] std::string flag() const;
  [[nodiscard]] FileLoader files_of(const std::string& id) const { return files_in(run_folder(id)); }

 private:
  explicit Lab(Path root) : root_(std::move(root)) {}

  Path root_;
  bool results_as_stored_ = false;
  bool was_given_ = false;  // by --lab
};

// A run under construction. It enters runs/ whole, by one rename, or not at all.
class Draft {
 public:
  explicit Draft(Lab lab);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  // This folder holds logs, transcripts and the user's own prompts. Nothing exports it, and git ignores it.
  [[nodiscard]] Path private_folder() const { return folder_ / "run" / "private"; }
  // Files in this folder are removed with the draft.
  [[nodiscard]] Path scratch_folder() const { return folder_; }
  // Keeps the record as it was before it was cleaned, for Lab::read_whole().
  void keep_whole(Run run) const;
  void keep_origin(const Origin& origin) const;
  void commit(const Run& run, const Raw& raw);

 private:
  Lab lab_;
  Path folder_;
  Descriptor in_use_;
};

}  // namespace tokdyno
