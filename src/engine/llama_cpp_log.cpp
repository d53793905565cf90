#include "engine/llama_cpp_log.hpp"

#include "base/pattern.hpp"

namespace tokdyno {
namespace {

std::int64_t mib_as_bytes(const std::string& mib) { return std::llround(to_number(mib).value_or(0) * kMiB); }

// Returns the part of a log that is about the main model. Fitting tries out placements before it, and a draft model
// follows it.
std::string_view main_model_part(std::string_view log) {
  constexpr std::string_view kEndOfFitting = "fitting params to free memory took";
  constexpr std::string_view kStartOfAModel = "loaded meta data with";
  if (const auto fitted = log.find(kEndOfFitting); fitted != std::string_view::npos) {
    log.remove_prefix(fitted);
  } else if (contains(log, "fitting params to device memory")) {
    return {};
  }
  const auto weights = log.find("buffer size");
  return log.substr(0, log.find(kStartOfAModel, weights));
}

// Names the device of a buffer: "CUDA0" for "CUDA0_Split", and "CPU" for "CPU_Mapped" or "Vulkan_Host".
std::string device_of_buffer(const std::string& buffer) {
  const bool is_in_system_memory =
      buffer.starts_with("CPU") || buffer.starts_with("AMX") || buffer.starts_with("BLAS") || buffer.ends_with("_Host");
  // The buffer of a remote device has that device's address in it, which is private.
  return is_in_system_memory ? "CPU" : buffer.substr(0, buffer.find_first_of("_[("));
}

DeviceShare& share_of_device(ModelPlacement& placement, const std::string& device) {
  const auto found = std::ranges::find(placement.shares, device, &DeviceShare::device);
  return found != placement.shares.end() ? *found : placement.shares.emplace_back(device);
}

// Returns the first group of the first match as a number or a text, or null if nothing matches.
json::value logged_value(std::string_view log, const char* pattern) {
  const auto found = Pattern(pattern).find(log);
  if (!found) return nullptr;
  const Count number = to_integer((*found)[1]);
  return number ? json::value(*number) : encode((*found)[1]);
}

json::value logged_flash_attention(std::string_view log) {
  json::value word =
      logged_value(log, R"(Flash Attention (?:was auto, |not supported, )?(?:set to )?(enabled|disabled))");
  if (word.is_null()) word = logged_value(log, R"(: flash_attn += (enabled|disabled|0|1)\b)");
  return word.is_null() ? word : json::value(word == "enabled" || word == 1);
}

json::value logged_load_mode(std::string_view log) {
  const json::value mapped = logged_value(log, R"(can take a while\.\.\. \(mmap = (true|false))");
  if (!mapped.is_null()) return mapped == "true" ? "mmap" : "none";
  return logged_value(log, R"(\(load_mode = ([a-z+]+)\))");
}

// Counts the layers of each GPU, as in "20,13". It is null for one GPU, which needs no split.
json::value logged_tensor_split(std::string_view log) {
  static const Pattern in_use(R"(using device (\w+) )");
  static const Pattern assigned(R"(layer +\d+ assigned to device (\w+))");
  static const Pattern assigned_by_ik(R"(Setting default device in layer +\d+ to (\d+))");
  Strings devices;
  std::map<std::string, int> layers;
  for (const auto line : split(log, '\n')) {
    if (const auto used = in_use.find(line); used && !contains(line, "skipping")) devices.push_back((*used)[1]);
    if (const auto layer = assigned.find(line)) ++layers[(*layer)[1]];
    const auto numbered = assigned_by_ik.find(line);
    const auto number = static_cast<std::size_t>(numbered ? *to_integer((*numbered)[1]) : -1);
    if (number < devices.size()) ++layers[devices[number]];
  }
  layers.erase("CPU");
  if (devices.size() < 2 || layers.empty()) return nullptr;
  Strings counts;
  for (const std::string& device : devices) counts.push_back(std::to_string(layers[device]));
  return encode(join(counts, ","));
}

// Writes the tensors that were moved as a value of --override-tensor, such as "^blk\.(7|8)\.ffn_up_exps\.weight$=CPU".
json::value logged_overrides(std::string_view log) {
  enum Group : std::size_t { kLayer = 1, kTensor, kBuffer };
  static const Pattern moved(R"([Tt]ensor (?:blk\.(\d+)\.)?(\S+) .*buffer type overridden to (\S+))");
  std::map<std::pair<std::string, std::string>, Strings> layers_by_tensor_and_device;
  for (const auto line : split(log, '\n')) {
    const auto found = contains(line, "overridden") ? moved.find(line) : std::nullopt;
    if (found)
      layers_by_tensor_and_device[{(*found)[kTensor], device_of_buffer((*found)[kBuffer])}].push_back((*found)[kLayer]);
  }
  Strings rules;
  for (const auto& [tensor_and_device, layers] : layers_by_tensor_and_device) {
    const auto& [tensor, device] = tensor_and_device;
    const std::string in_layers = layers.front().empty() ? "" : fmt::format(R"(blk\.({})\.)", join(layers, "|"));
    rules.push_back(fmt::format("^{}{}$={}", in_layers, replace_all(tensor, ".", "\\."), device));
  }
  return rules.empty() ? json::value() : encode(join(rules, ","));
}

}  // namespace

DeviceList read_device_list(std::string_view output) {
  // A GPU's line reads like "  CUDA0: NVIDIA H100 (81559 MiB, 81000 MiB free)".
  enum Group : std::size_t { kName = 1, kModel, kTotal, kFree };
  static const Pattern any_gpu(R"(^ +(?!BLAS|CPU|RPC)([A-Za-z]+)\d*: .*MiB)");
  static const Pattern gpu_line(R"(\A +(?!BLAS|CPU|RPC)([A-Za-z]+\d*): (.*) \((\d+) MiB, (\d+) MiB free\))");
  DeviceList list;
  for (const auto line : split(output, '\n')) {
    const auto gpu = gpu_line.find(line);
    if (!gpu) continue;
    Device device{.name = (*gpu)[kName],
                  .model = excerpt((*gpu)[kModel], 100),
                  .memory_bytes = mib_as_bytes((*gpu)[kTotal]),
                  .free_bytes = mib_as_bytes((*gpu)[kFree])};
    // Vulkan may also print a line such as "ggml_vulkan: 0 = Intel(R) Graphics (…) | uma: 1 | …".
    const std::string number = device.name.substr(device.backend().size());
    device.integrated = device.backend() == "Vulkan" &&
                        Pattern(fmt::format(R"(ggml_vulkan: {} = [^\n]*\| uma: 1)", number)).find(output);
    list.devices.push_back(std::move(device));
  }
  if (const auto gpu = any_gpu.find(output)) {
    list.backend = (*gpu)[1];
  } else if (contains(output, "vailable devices")) {
    list.backend = "CPU";
  }
  return list;
}

std::optional<ModelPlacement> read_placement(std::string_view log) {
  enum Group : std::size_t { kBuffer = 1, kMebibytes };
  static const Pattern offloaded(R"(offloaded (\d+)/(\d+) layers to GPU)");
  static const Pattern weights(R"(load_tensors: +(\S+) (?:model )?buffer size = +([\d.]+) MiB)");
  static const Pattern cache(R"(: +(\S+) (?:KV|RS) buffer size = +([\d.]+) MiB)");
  const std::string_view part = main_model_part(log);
  ModelPlacement placement;
  for (const auto line : split(part, '\n')) {
    if (!contains(line, "buffer size")) continue;
    if (const auto found = weights.find(line))
      share_of_device(placement, device_of_buffer((*found)[kBuffer])).weights_bytes +=
          mib_as_bytes((*found)[kMebibytes]);
    if (const auto found = cache.find(line))
      add_to(share_of_device(placement, device_of_buffer((*found)[kBuffer])).cache_bytes,
             mib_as_bytes((*found)[kMebibytes]));
  }
  if (placement.shares.empty()) return std::nullopt;
  if (const auto layers = offloaded.find(part)) {
    placement.gpu_layers = to_integer((*layers)[1]);
    placement.layers = to_integer((*layers)[2]);
  }
  // A build with no GPU to use still says that it offloaded what it was asked to.
  if (!placement.uses_a_gpu()) placement.gpu_layers = 0;
  return placement;
}

json::object read_chosen_settings(std::string_view log) {
  const std::string_view part = main_model_part(log);
  json::object chosen;
  merge(chosen, {{"context", logged_value(part, R"(: n_ctx += (\d+))")},
                 {"slots", logged_value(part, R"(: n_seq_max += (\d+))")},
                 {"batch", logged_value(part, R"(: n_batch += (\d+))")},
                 {"micro_batch", logged_value(part, R"(: n_ubatch += (\d+))")},
                 {"kv_type_k", logged_value(part, R"(, K \((\w+)\):)")},
                 {"kv_type_v", logged_value(part, R"(, V \((\w+)\):)")},
                 {"threads", logged_value(log, R"(\bn_threads ?= ?(\d+))")},
                 {"batch_threads", logged_value(log, R"(\bn_threads_batch ?= ?(\d+))")},
                 {"flash_attention", logged_flash_attention(part)},
                 {"load_mode", logged_load_mode(part)},
                 {"tensor_split", logged_tensor_split(part)},
                 {"override_tensor", logged_overrides(part)}});
  if (contains(log, "no implementations specified for speculative")) chosen["speculation"] = "none";
  if (logged_value(part, R"(: kv_unified += (\w+))") == "true") chosen["kv_unified"] = true;
  if (const auto placement = read_placement(log); placement && placement->gpu_layers) {
    const bool is_all = placement->gpu_layers == placement->layers;
    chosen["gpu_layers"] = is_all ? json::value("all") : json::value(*placement->gpu_layers);
  }
  return chosen;
}

}  // namespace tokdyno
