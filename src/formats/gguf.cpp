#include "formats/gguf.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <map>
#include <tuple>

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

// By general.file_type; the gaps are retired types.
constexpr std::array<std::string_view, 39> kFileTypes{
    "F32",    "F16",    "Q4_0",   "Q4_1",    "",       "",       "",       "Q8_0",   "Q5_0",     "Q5_1",
    "Q2_K",   "Q3_K_S", "Q3_K_M", "Q3_K_L",  "Q4_K_S", "Q4_K_M", "Q5_K_S", "Q5_K_M", "Q6_K",     "IQ2_XXS",
    "IQ2_XS", "Q2_K_S", "IQ3_XS", "IQ3_XXS", "IQ1_S",  "IQ4_NL", "IQ3_S",  "IQ3_M",  "IQ2_S",    "IQ2_M",
    "IQ4_XS", "IQ1_M",  "BF16",   "",        "",       "",       "TQ1_0",  "TQ2_0",  "MXFP4_MOE"};

class GgufReader {
 public:
  explicit GgufReader(const Path& file) : file_(file), stream_(file, std::ios::binary) {
    if (!stream_) refuse("cannot read {}: {}", file.string(), last_error());
    require(!is_folder(file));
  }

  void require(bool holds) const {
    if (!holds) refuse("{} is not a GGUF model, or is damaged or incomplete", file_.string());
  }

  // Good until the next read.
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

  // Its length, and the mean of its numbers.
  std::pair<std::uint64_t, double> array(std::size_t& hash_of_texts) {
    const auto type = integer(4);
    const auto length = integer(8);
    double sum = 0;
    for (auto left = length; left > 0; --left)
      sum += type == kGgufString ? (hash_of_texts = hash_of_texts * 31 + std::hash<std::string_view>()(text()), 0)
                                 : static_cast<double>(scalar(type));
    return {length, length > 0 ? sum / static_cast<double>(length) : 0};
  }

 private:
  Path file_;
  std::ifstream stream_;
  std::string scratch_;
  std::uint64_t offset_ = 0;
};

}  // namespace

GgufHeader read_gguf_header(const Path& file) {
  GgufReader reader(file);
  reader.require(reader.bytes(4) == "GGUF");
  const auto version = reader.integer(4);
  reader.require(version == 2 || version == 3);
  const auto tensors = reader.integer(8);
  const auto entries = reader.integer(8);
  reader.require(entries <= 65536 && tensors <= 1 << 20);

  GgufHeader header;
  std::map<std::string, std::int64_t> numbers;
  std::optional<double> kv_heads;
  for (std::uint64_t i = 0; i < entries; ++i) {
    const std::string key(reader.text());
    const auto type = reader.integer(4);
    if (type == kGgufArray) {
      std::size_t hash = 0;
      const auto [length, mean] = reader.array(hash);
      if (key == "tokenizer.ggml.tokens" && length > 0)
        std::tie(header.vocabulary, header.vocabulary_hash) = std::pair(length, hash);
      if (key.ends_with(".head_count_kv")) kv_heads = mean;
    } else if (type != kGgufString) {
      numbers[key] = static_cast<std::int64_t>(reader.scalar(type));
    } else if (const std::string_view text = reader.text(); key == "general.architecture") {
      header.architecture = text;
    }
  }
  const auto number = [&](const std::string& key) {
    return numbers.contains(key) ? std::optional(numbers[key]) : std::nullopt;
  };
  const auto size = [&](const char* key) {
    const auto value = number(header.architecture + "." + key);
    return value > 0 && value <= 1 << 30 ? value : std::nullopt;
  };
  header.trained_context = size("context_length");
  header.layers = size("block_count");
  const auto type = static_cast<std::size_t>(number("general.file_type").value_or(-1));
  if (type < kFileTypes.size() && !kFileTypes[type].empty()) header.quantisation = kFileTypes[type];
  double least_bytes = 0;
  for (std::uint64_t i = 0; i < tensors; ++i) {
    const bool of_experts = contains(reader.text(), "_exps");
    const auto dimensions = reader.integer(4);
    reader.require(dimensions <= 8);
    double count = 1;
    for (auto left = dimensions; left > 0; --left) count *= static_cast<double>(reader.integer(8));
    reader.bytes(4);  // its type
    // No type takes under a bit a weight.
    least_bytes = std::max(least_bytes, static_cast<double>(reader.integer(8)) + count / 8);
    header.parameters += count;
    if (of_experts) header.expert_parameters += count;
  }

  if (static_cast<double>(fs::file_size(file)) < least_bytes)
    refuse("{} is cut short. Did its download finish?", file.string());
  const auto own = [&](const char* key, double otherwise) {
    return size(key) ? static_cast<double>(*size(key)) : otherwise;
  };
  header.experts_used_share = std::min(1.0, own("expert_used_count", 1) / own("expert_count", 1));
  const double heads = own("attention.head_count", 0);
  const double width = heads > 0 ? own("embedding_length", 0) / heads : 0;
  // Latent attention keeps keys alone, and a hybrid model has attention in only some layers.
  const double values = own("attention.key_length_mla", 0) > 0 ? 0 : own("attention.value_length", width);
  const double bytes = 2 * own("block_count", 0) / own("full_attention_interval", 1) *
                       kv_heads.value_or(own("attention.head_count_kv", heads)) *
                       (own("attention.key_length", width) + values);
  if (bytes > 0) header.kv_bytes_per_token = bytes;
  return header;
}

std::vector<Path> gguf_parts(const Path& file) {
  const auto match = Pattern(R"(^(.*)-\d{5}-of-(\d{5})\.gguf$)").find(file.string());
  if (!match) return {file};
  std::vector<Path> parts;
  for (std::int64_t part = 1; part <= std::max<std::int64_t>(1, to_integer((*match)[2]).value_or(1)); ++part) {
    parts.emplace_back(fmt::format("{}-{:05}-of-{}.gguf", (*match)[1], part, (*match)[2]));
  }
  return parts;
}

}  // namespace tokdyno
