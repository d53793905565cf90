#pragma once

#include "engine/engine_process.hpp"
#include "host/sampler.hpp"
#include "host/witness.hpp"
#include "kinds/run_kind.hpp"
#include "measure/guard.hpp"

namespace tokdyno {

// A fault after which it is pointless to go on. The run is stored as invalid.
struct Abandoned : Failure {
  explicit Abandoned(const std::string& reason, bool for_want_of_memory = false)
      : Failure(reason), out_of_memory(for_want_of_memory) {}
  bool out_of_memory;
};

struct Outcome {
  Run run;
  MaybeText unsaved;  // why the lab could not take it
  Run whole;          // for the terminal: with the text that `run` does not publish
};

// One run in the making: its draft, the engine if we start one, and the sensors.
// recording_engine.cpp starts and follows the engine, recording_devices.cpp notes where it put the model, and
// recording_changes.cpp notices what changes in mid-run.
class Recording {
 public:
  Recording(Guard& guard, const Target& target, const RunKind& kind);

  Run run;
  Raw raw;
  bool quiet = false;
  bool samples_sensors = true;  // set before serve()

  // Launches the target if it is a config, and connects to it. `model` overrides --model.
  Engine& serve(const std::string& model = "");
  // Prepares to run a program, such as llama-bench, that serve() does not start. It waits for clean GPUs, and ties the
  // plan to this run's sensors.
  void host(LaunchPlan& plan);
  // Runs the protocol, then derives and stores the run, even where the protocol was interrupted or abandoned.
  // `afterwards` runs either way, to add raw data of its own.
  Outcome finish(const std::function<void()>& protocol, const std::function<void()>& afterwards = nullptr);

  // Begins the run and its sampling with no engine, for a run whose engines are those of other recordings.
  void watch_only(bool local) { begin(local); }
  [[nodiscard]] Count hottest_gpu() const { return sampler_ ? sampler_->hottest_gpu() : std::nullopt; }
  // Returns the record, not yet cleaned, of a recording that is only a part of a run and is not stored.
  Run release();
  // As finish() does, but without storing the run. Returns it as the terminal shows it.
  Run conclude();

  // Returns the run's witness, which is null where the engine's processes cannot be seen from here.
  Witness* witness() { return witness_ ? &*witness_ : nullptr; }
  // Call it before each timed piece of work. The first call reads the sensors, to leave the warm-up's energy out.
  void end_warm_up();
  // Hashes the program and the libraries that the engine has loaded by now. It does nothing the second time.
  void note_build_files();
  // Reads from the log of a program that we launched where the model went, unless that is known already.
  void note_placement(const Path& log);
  // Takes the model's name as an answer gave it. False, and the run is invalid, if an earlier answer gave another.
  // Any thread may call it.
  bool note_answering_model(const std::string& name);
  // Adds to Run::changes: the config's files, the power limits and the server's model must be as they were.
  void look_for_changes();
  void note_change(const std::string& change);
  // Whether look_for_changes() found that the server had changed.
  [[nodiscard]] bool server_changed() const { return server_changed_; }

  // Asks the server again, since some say more once the model is loaded.
  void refresh_server();
  // Finds the engine's processes again, since they change when it loads a model.
  void look_for_engine();
  // The run as it would be published so far, with its engine build.
  [[nodiscard]] Run identity() const;
  // Starts the engine again, if we started it and it has died.
  void revive_engine();
  // Throws Abandoned if the engine that we started has died.
  void require_engine_alive();

  [[nodiscard]] const Options& options() const { return guard_.options; }
  [[nodiscard]] Clock& clock() const { return guard_.clock; }
  // When the run began, on the real clock. The times of its raw data count from then.
  [[nodiscard]] Nanos origin() const { return origin_; }
  [[nodiscard]] Path private_file(const std::string& name) const { return draft_.private_folder() / name; }

 private:
  void launch(Endpoint& endpoint);
  void keep_apart_from_config(const std::string& configured);
  void begin(bool local);
  void note_hardware();
  void note_woken_gpus();
  void match_sensors_to_devices();
  void follow_engine(int pid);
  void require_files_unchanged() const;
  void identify(Run& record) const;

  Guard& guard_;
  const Target& target_;
  Draft draft_;
  Nanos origin_ = 0;
  LaunchPlan plan_;
  CardChoice cards_;
  EngineRoot engine_root_;
  bool warmed_up_ = false;
  bool build_noted_ = false;
  bool server_changed_ = false;
  std::mutex answering_mutex_;
  std::string answering_model_;
  std::optional<Sampler> sampler_;
  std::optional<Witness> witness_;
  std::optional<EngineProcess> process_;
  std::unique_ptr<Engine> engine_;
};

}  // namespace tokdyno
