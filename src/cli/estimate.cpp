#include "base/pattern.hpp"
#include "base/subcommand.hpp"
#include "calculator/view.hpp"
#include "command/flags.hpp"
#include "figures/stats.hpp"
#include "formats/gguf.hpp"
#include "host/sensors/sensor.hpp"
#include "view/style.hpp"

namespace tokdyno {
namespace {

ModelShape shape_of(const Path& file) {
  const GgufHeader header = read_gguf_header(file);
  ModelShape model;
  model.size_gib = static_cast<double>(header.file_bytes) / kGiB;
  model.params_b = header.parameters / 1e9;
  model.active_params_b = (header.parameters - header.expert_parameters * (1 - header.experts_used_share)) / 1e9;
  model.kv_bytes_per_token = header.kv_bytes_per_token;
  return model;
}

GpuSpec spec_for(std::string name, Figure memory_gib) {
  if (name.empty()) {
    const Sensors sensors = find_sensors();
    if (!sensors.has_gpu()) refuse("name a GPU with --gpu, since none can be read here");
    name = sensors.all.front()->gpu->model;
    if (!memory_gib) memory_gib = divide(sensors.all.front()->gpu->memory_bytes, kGiB);
  }
  if (!memory_gib) memory_gib = memory_in_name(name);
  const GpuSpec* known = find_gpu(name, memory_gib);
  if (known == nullptr && Pattern("(?i)laptop|mobile|max-q").find(name))
    refuse("the calculator knows no laptop chip, and the desktop card of the same number is much faster");
  if (known == nullptr) {
    Strings names;
    for (const GpuSpec& spec : gpu_specs()) names.push_back(spec.name);
    refuse("the calculator does not know the GPU '{}'.{} --list shows those it knows.", excerpt(name),
           suggestion(name, names));
  }
  GpuSpec spec = *known;
  if (memory_gib) spec.memory_gib = memory_gib;
  return spec;
}

}  // namespace

Action define_estimate(CLI::App& app) {
  struct Flags {
    std::string file;
    std::string gpu;
    std::int64_t gpus = 1;
    ModelShape model;
    Figure memory_gib;
    std::int64_t context = 8192;
    bool list = false;
    bool json = false;
  };
  const auto flags = std::make_shared<Flags>();
  auto* file = app.add_option("model", flags->file, "A .gguf file, in place of the three sizes")->type_name("");
  app.add_option("--gpu", flags->gpu, "As its driver names it; this machine's by default")->type_name("NAME");
  app.add_option("--gpus", flags->gpus, "How many of them")->type_name("N")->check(between(1, 16));
  app.add_option("--size-gib", flags->model.size_gib, "The model file's size")->type_name("X")->excludes(file);
  app.add_option("--params-b", flags->model.params_b, "Parameters, in billions")->type_name("X")->excludes(file);
  app.add_option("--active-params-b", flags->model.active_params_b, "Those that each token uses; all by default")
      ->type_name("X")
      ->excludes(file);
  app.add_option("--context", flags->context, "For whether it fits (8192)")
      ->type_name("N")
      ->transform(tokens_between(1, 1e8));
  app.add_option("--memory-gib", flags->memory_gib, "Of each GPU, in place of the usual")
      ->type_name("X")
      ->check(between(0.1, 1e5));
  app.add_flag("--list", flags->list, "List the GPUs that it knows");
  app.add_flag("--json", flags->json, "Print JSON");
  return [flags, &app] {
    if (flags->list) {
      for (const GpuSpec& spec : gpu_specs()) print(flags->json ? dump(encode(spec)) + "\n" : spec.name + "\n");
      return 0;
    }
    if (flags->file.empty() && (app.count("--size-gib") == 0 || app.count("--params-b") == 0))
      refuse("give a .gguf file, or --size-gib and --params-b");
    if (app.count("--active-params-b") == 0) flags->model.active_params_b = flags->model.params_b;
    const Estimate result = estimate(spec_for(flags->gpu, flags->memory_gib), flags->gpus,
                                     flags->file.empty() ? flags->model : shape_of(flags->file), flags->context);
    std::string text = fmt::format("{} × {}, {:g} GB/s\n\n{}\n", result.gpus, result.gpu.name,
                                   result.gpu.bandwidth_gb_s, estimate_table(result).plain());
    for (const std::string& note : estimate_notes(result)) text += paragraph("", 0, note);
    print(flags->json ? dump_pretty(encode(result)) : text);
    return 0;
  };
}

}  // namespace tokdyno
