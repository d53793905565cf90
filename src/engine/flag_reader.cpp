#include "engine/flag_reader.hpp"

#include <array>

namespace tokdyno {
namespace {

// tokdyno starts a server on a private port of its own choosing, with no key.
constexpr std::array kAddressFlags{"--host", "--port", "--api-key"};

// Reads a word as the value of a numeric setting. Returns null where the word leaves the choice to the engine.
json::value numeric_setting(const std::string& word) {
  if (word == "auto" || to_integer(word).value_or(0) < 0) return nullptr;
  if (const Count whole = to_integer(word)) return *whole;
  if (const Figure number = to_number(word)) return *number;
  return encode(word);
}

}  // namespace

FlagReader::FlagReader(Config& config, std::vector<Setting> settings, std::span<const std::string> words)
    : config_(config), settings_(std::move(settings)) {
  for (const std::string& word : words) {
    const auto equals = word.starts_with("--") ? word.find('=') : std::string::npos;
    words_.push_back(word.substr(0, equals));
    if (equals != std::string::npos) words_.push_back(word.substr(equals + 1));
  }
}

void FlagReader::read_all(const std::function<bool(const std::string& flag)>& read_own) {
  while (next_ < words_.size()) {
    const bool is_first = next_ == 0;
    const std::string flag = words_[next_];
    ++next_;
    if (read_own && read_own(flag)) continue;
    const auto setting =
        std::ranges::find_if(settings_, [&](const Setting& known) { return std::ranges::contains(known.flags, flag); });
    if (setting != settings_.end()) {
      read_setting(*setting, flag);
    } else if (flag == "-m" || flag == "--model") {
      config_.model = value_for(flag);
    } else if (is_first && !flag.starts_with('-')) {
      config_.model = flag;
    } else if (std::ranges::contains(kAddressFlags, flag)) {
      value_for(flag);
    } else {
      config_.args.push_back(flag);
    }
  }
}

std::string FlagReader::value_for(const std::string& flag) {
  if (next_ == words_.size()) refuse("{} in the command needs a value", flag);
  ++next_;
  return words_[next_ - 1];
}

json::value FlagReader::read_switch(const std::string& flag) {
  const bool has_value = next_ < words_.size() && !words_[next_].starts_with('-');
  const std::string given = has_value ? value_for(flag) : "on";
  if (given == "auto") return nullptr;
  return !flag.starts_with("--no-") && given != "off" && given != "0" && given != "false" && given != "disabled";
}

void FlagReader::read_setting(const Setting& setting, const std::string& flag) {
  json::value value;
  if (setting.type == Setting::flag) {
    value = read_switch(flag);
  } else if (setting.type == Setting::text || setting.type == Setting::file) {
    value = value_for(flag);
  } else {
    const std::string word = value_for(flag);
    value = numeric_setting(word);
    // "-ngl -1" has long meant every layer, so it asks for a GPU even where the engine now chooses how many.
    if (setting.type == Setting::layers && word.starts_with('-')) config_.gpu_asked = true;
  }
  if (value.is_null()) {
    config_.settings.erase(setting.key);
  } else {
    config_.settings[setting.key] = value;
  }
}

}  // namespace tokdyno
