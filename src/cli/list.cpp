#include "command/flags.hpp"
#include "kinds/run_kind.hpp"
#include "lab/lab.hpp"
#include "measure/target.hpp"
#include "os/files.hpp"
#include "report/listing.hpp"

namespace tokdyno {
namespace {

struct ListedConfig {
  std::string name;
  std::string engine;
  std::string model;
  MaybeText config_hash;
  std::int64_t runs = 0;  // of the config as it is now
  MaybeText problem;
};
BOOST_DESCRIBE_STRUCT(ListedConfig, (), (name, engine, model, config_hash, runs, problem))

ListedConfig describe_config(const Path& file, const std::map<std::string, std::int64_t>& runs_by_hash) {
  ListedConfig listed{.name = file.stem()};
  try {
    const Target target = config_target(read_config(file, read_user_settings()));
    listed.engine = target.config->engine;
    listed.model = Path(target.config->model).filename();
    listed.config_hash = target.lock.hash;
    if (runs_by_hash.contains(target.lock.hash)) listed.runs = runs_by_hash.at(target.lock.hash);
  } catch (const BadInput& error) {
    listed.problem = error.what();
  }
  return listed;
}

void list_configs(const Lab& lab, bool as_json) {
  std::map<std::string, std::int64_t> runs_by_hash;
  lab.for_each_of(lab.ids(), [&](Run&& run) { ++runs_by_hash[run.config_hash.value_or("")]; });
  std::vector<ListedConfig> configs;
  Table table{.text_columns = 4};
  for (const Path& file : list_folder(lab.configs_folder())) {
    if (file.extension() != ".toml") continue;
    const ListedConfig& config = configs.emplace_back(describe_config(file, runs_by_hash));
    table.add_row({{"Config", config.name},
                   {"Engine", config.engine},
                   {"Model", config.model},
                   {"Hash", config.config_hash.value_or("cannot be read")},
                   {"Runs", std::to_string(config.runs)}});
    if (config.problem && !as_json) say(*config.problem);
  }
  if (as_json) {
    print(dump_pretty(encode(configs)));
  } else if (configs.empty()) {
    say(fmt::format("No configs in {}. `tokdyno init` writes one.", lab.root().string()));
  } else {
    print(table.plain());
  }
}

}  // namespace

Action define_list(CLI::App& app) {
  struct Flags : LabFlags {
    std::string kind;
    bool configs = false;
  };
  const auto flags = std::make_shared<Flags>();
  flags->add_to(app);
  app.add_option("--kind", flags->kind, "Only runs of this kind")->type_name("")->check(one_of(run_kind_names()));
  app.add_flag("--configs", flags->configs, "List the configs, and not the runs")->excludes("--kind");
  return [flags] {
    Lab lab = Lab::existing(flags->lab);
    if (flags->configs) {
      list_configs(lab, flags->json);
      return 0;
    }
    if (flags->json) lab = lab.with_results_as_stored();
    Table table = empty_listing();
    JsonListWriter list(print);
    lab.for_each_run(
        [&](Run&& run) {
          if (!flags->kind.empty() && run.kind != flags->kind) return;
          if (flags->json) list.add(dump(run_to_json(run)));
          if (!flags->json) table.rows.push_back(listing_line(run));
        },
        true);
    if (flags->json) {
      list.finish();
    } else if (table.rows.empty()) {
      say(fmt::format("No {}runs in {}. `tokdyno {}` makes one.", flags->kind.empty() ? "" : flags->kind + " ",
                      lab.root().string(), flags->kind.empty() ? "bench" : flags->kind));
    } else {
      print(render_listing(table));
    }
    return 0;
  };
}

}  // namespace tokdyno
