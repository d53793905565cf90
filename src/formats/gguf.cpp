#include "formats/gguf.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <map>
#include <optional>

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "base/text.hpp"
#include "os/files.hpp"

namespace tokdyno {
namespace {

constexpr std::uint64_t kGgufString = 8;
constexpr std::uint64_t kGgufArray = 9;
// Bytes of each scalar type, by its number.
constexpr std::array<std::uint64_t, 13> kGgufSizes{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
constexpr std::uint64_t kLargestHeader = 256 * kMiB;

// The name of each value of general.file_type. The gaps are retired types.
constexpr std::array<std::string_view, 43> kFileTypes{
    "F32",    "F16",     "Q4_0",   "Q4_1",   "",       "",          "",       "Q8_0",  "Q5_0",    "Q5_1",   "Q2_K",
    "Q3_K_S", "Q3_K_M",  "Q3_K_L", "Q4_K_S", "Q4_K_M", "Q5_K_S",    "Q5_K_M", "Q6_K",  "IQ2_XXS", "IQ2_XS", "Q2_K_S",
    "IQ3_XS", "IQ3_XXS", "IQ1_S",  "IQ4_NL", "IQ3_S",  "IQ3_M",     "IQ2_S",  "IQ2_M", "IQ4_XS",  "IQ1_M",  "BF16",
    "",       "",        "",       "TQ1_0",  "TQ2_0",  "MXFP4_MOE", "NVFP4",  "Q1_0",  "Q2_0",    "F8_E4M3"};
// ik_llama.cpp numbers its own types from here on.
constexpr std::size_t kFirstIkFileType = 135;
constexpr std::array<std::string_view, 22> kIkFileTypes{
    "Q6_0",   "IQ1_BN", "IQ2_BN",  "IQ2_K", "IQ3_K",  "IQ4_K",  "IQ5_K",  "IQ6_K",  "",       "",       "IQ4_KS",
    "IQ3_KL", "IQ2_KS", "IQ4_KSS", "Q8_KV", "IQ5_KS", "IQ2_KT", "IQ3_KT", "IQ4_KT", "IQ3_KS", "IQ2_KL", "IQ1_KT"};

MaybeText name_of_file_type(const Count& number) {
  const auto type = static_cast<std::size_t>(number.value_or(-1));
  if (type < kFileTypes.size()) return if_any(kFileTypes[type]);
  const bool is_of_ik = type >= kFirstIkFileType && type - kFirstIkFileType < kIkFileTypes.size();
  return is_of_ik ? if_any(kIkFileTypes[type - kFirstIkFileType]) : std::nullopt;
}

// What is kept of a list in the metadata.
struct GgufArraySummary {
  std::uint64_t length = 0;
  double mean_of_numbers = 0;
  std::size_t hash_of_texts = 0;
};

// Reads the values of a GGUF header in their order, and refuses a file that ends early or passes a limit.
class GgufReader {
 public:
  explicit GgufReader(const Path& file) : file_(file), stream_(file, std::ios::binary) {
    if (!stream_) refuse("cannot read {}: {}", file.string(), last_error());
    require(!is_folder(file));
  }

  void require(bool holds) const {
    if (!holds) refuse("{} is not a GGUF model, or is damaged or incomplete", file_.string());
  }

  // The returned view is valid until the next read.
  std::string_view bytes(std::uint64_t count) {
    require(count <= kLargestHeader - offset_ && count <= 16 * kMiB);
    offset_ += count;
    if (count > scratch_.size()) scratch_.resize(count);
    require(std::cmp_equal(stream_.rdbuf()->sgetn(scratch_.data(), static_cast<std::streamsize>(count)), count));
    return {scratch_.data(), count};
  }

  std::uint64_t integer(std::uint64_t size) {
    static_assert(std::endian::native == std::endian::little);
    std::uint64_t value = 0;
    std::memcpy(&value, bytes(size).data(), size);
    return value;
  }

  std::string_view text() { return bytes(integer(8)); }

  std::uint64_t scalar(std::uint64_t type) {
    require(type < kGgufSizes.size() && kGgufSizes[type] != 0);
    return integer(kGgufSizes[type]);
  }

  GgufArraySummary array() {
    const auto type = integer(4);
    GgufArraySummary summary{.length = integer(8)};
    double sum = 0;
    for (auto left = summary.length; left > 0; --left) {
      if (type == kGgufString) {
        summary.hash_of_texts = summary.hash_of_texts * 31 + std::hash<std::string_view>()(text());
      } else {
        sum += static_cast<double>(scalar(type));
      }
    }
    if (summary.length > 0) summary.mean_of_numbers = sum / static_cast<double>(summary.length);
    return summary;
  }

 private:
  Path file_;
  std::ifstream stream_;
  std::string scratch_;
  std::uint64_t offset_ = 0;
};

// The metadata from which the figures of a GgufHeader are computed.
struct GgufNumbers {
  std::string architecture;
  std::string type;
  std::map<std::string, std::int64_t> by_key;
  std::optional<double> mean_kv_heads;  // set where the model lists a count for each layer

  [[nodiscard]] Count find(const std::string& key) const {
    const auto found = by_key.find(key);
    if (found == by_key.end()) return std::nullopt;
    return found->second;
  }

  // Looks up a size of the architecture, such as "llama.block_count" for "block_count". An absurd size gives null.
  [[nodiscard]] Count size(const char* key) const {
    constexpr std::int64_t kLargestSize = 1 << 30;
    const Count value = find(architecture + "." + key);
    return value > 0 && value <= kLargestSize ? value : std::nullopt;
  }

  [[nodiscard]] double size_or(const char* key, double otherwise) const {
    const Count value = size(key);
    return value ? static_cast<double>(*value) : otherwise;
  }
};

// Reads the key-value section. The vocabulary goes straight into `header`.
GgufNumbers read_gguf_metadata(GgufReader& reader, std::uint64_t entries, GgufHeader& header) {
  GgufNumbers numbers;
  for (std::uint64_t i = 0; i < entries; ++i) {
    const std::string key(reader.text());
    const auto type = reader.integer(4);
    if (type == kGgufArray) {
      const GgufArraySummary array = reader.array();
      if (key == "tokenizer.ggml.tokens" && array.length > 0) {
        header.vocabulary = static_cast<std::int64_t>(array.length);
        header.vocabulary_hash = array.hash_of_texts;
      }
      if (key.ends_with(".head_count_kv")) numbers.mean_kv_heads = array.mean_of_numbers;
    } else if (type == kGgufString) {
      const std::string_view text = reader.text();
      if (key == "general.architecture") numbers.architecture = text;
      if (key == "general.type") numbers.type = text;
    } else {
      numbers.by_key[key] = static_cast<std::int64_t>(reader.scalar(type));
    }
  }
  return numbers;
}

// Counts the tensors' parameters into `header`. Returns the least size of a file that holds all those tensors.
double read_gguf_tensors(GgufReader& reader, std::uint64_t tensors, GgufHeader& header) {
  constexpr std::uint64_t kMostDimensions = 8;
  double least_bytes = 0;
  for (std::uint64_t i = 0; i < tensors; ++i) {
    const std::string_view name = reader.text();
    const bool of_experts = contains(name, "_exps");
    if (name.ends_with(".nextn.eh_proj.weight")) header.predicts_several_tokens = true;
    const auto dimensions = reader.integer(4);
    reader.require(dimensions <= kMostDimensions);
    double weights = 1;
    for (auto left = dimensions; left > 0; --left) weights *= static_cast<double>(reader.integer(8));
    reader.bytes(4);  // Skips the tensor's type.
    const auto offset = static_cast<double>(reader.integer(8));
    // No type takes less than one bit for each weight.
    least_bytes = std::max(least_bytes, offset + weights / 8);
    header.parameters += weights;
    if (of_experts) header.expert_parameters += weights;
  }
  return least_bytes;
}

// Returns 0 where the metadata lacks a size that is needed.
double kv_cache_bytes_per_token(const GgufNumbers& numbers) {
  constexpr double kBytesPerElement = 2;
  const double heads = numbers.size_or("attention.head_count", 0);
  const double head_width = heads > 0 ? numbers.size_or("embedding_length", 0) / heads : 0;
  const double kv_heads = numbers.mean_kv_heads.value_or(numbers.size_or("attention.head_count_kv", heads));
  const double key_width = numbers.size_or("attention.key_length", head_width);
  // Latent attention keeps only keys.
  const bool is_latent = numbers.size("attention.key_length_mla").has_value();
  const double value_width = is_latent ? 0 : numbers.size_or("attention.value_length", head_width);
  // A hybrid model has attention in only some layers.
  const double attention_layers = numbers.size_or("block_count", 0) / numbers.size_or("full_attention_interval", 1);
  return kBytesPerElement * attention_layers * kv_heads * (key_width + value_width);
}

MaybeText other_use_of(const GgufNumbers& numbers) {
  const std::string& architecture = numbers.architecture;
  if (architecture == "clip" || numbers.type == "mmproj") return "a projector";
  if (numbers.type == "adapter") return "an adapter";
  if (numbers.type == "imatrix") return "an importance matrix";
  if (architecture == "eagle3" || architecture == "dflash") return "a draft head";
  const bool pools_its_output = numbers.find(architecture + ".pooling_type") > 0;
  const bool is_an_encoder = contains(architecture, "bert") || architecture == "t5encoder" ||
                             numbers.find(architecture + ".attention.causal") == 0;
  if (pools_its_output || is_an_encoder || contains(architecture, "embed")) return "an embedding model";
  return std::nullopt;
}

GgufHeader read_gguf_part(const Path& file) {
  constexpr std::uint64_t kMostEntries = 65536;
  constexpr std::uint64_t kMostTensors = 1 << 20;
  GgufReader reader(file);
  reader.require(reader.bytes(4) == "GGUF");
  const auto version = reader.integer(4);
  reader.require(version == 2 || version == 3);
  const auto tensors = reader.integer(8);
  const auto entries = reader.integer(8);
  reader.require(entries <= kMostEntries && tensors <= kMostTensors);

  GgufHeader header;
  const GgufNumbers numbers = read_gguf_metadata(reader, entries, header);
  const double least_bytes = read_gguf_tensors(reader, tensors, header);
  header.file_bytes = static_cast<std::int64_t>(fs::file_size(file));
  if (static_cast<double>(header.file_bytes) < least_bytes)
    refuse("{} is cut short. Did its download finish?", file.string());

  header.architecture = numbers.architecture;
  header.other_use = other_use_of(numbers);
  header.trained_context = numbers.size("context_length");
  header.layers = numbers.size("block_count");
  header.quantisation = name_of_file_type(numbers.find("general.file_type"));
  header.experts_used_share =
      std::min(1.0, numbers.size_or("expert_used_count", 1) / numbers.size_or("expert_count", 1));
  if (const double bytes = kv_cache_bytes_per_token(numbers); bytes > 0) header.kv_bytes_per_token = bytes;
  return header;
}

}  // namespace

GgufHeader read_gguf_header(const Path& file) {
  const std::vector<Path> parts = gguf_parts(file);
  // Only the first part has the metadata, and it may have no tensors at all.
  GgufHeader whole = read_gguf_part(parts.front());
  for (const Path& path : std::span(parts).subspan(1)) {
    const GgufHeader part = read_gguf_part(path);
    whole.file_bytes += part.file_bytes;
    whole.parameters += part.parameters;
    whole.expert_parameters += part.expert_parameters;
    whole.predicts_several_tokens |= part.predicts_several_tokens;
  }
  return whole;
}

std::vector<Path> gguf_parts(const Path& file) {
  // "a-00001-of-00003.gguf" has the stem "a" and the total "00003".
  const auto match = Pattern(R"(^(.*)-\d{5}-of-(\d{5})\.gguf$)").find(file.string());
  if (!match) return {file};
  const std::string& stem = (*match)[1];
  const std::string& total = (*match)[2];
  const std::int64_t count = std::max<std::int64_t>(1, to_integer(total).value_or(1));
  std::vector<Path> parts;
  for (std::int64_t part = 1; part <= count; ++part)
    parts.emplace_back(fmt::format("{}-{:05}-of-{}.gguf", stem, part, total));
  return parts;
}

}  // namespace tokdyno
