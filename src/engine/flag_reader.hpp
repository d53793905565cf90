#pragma once

#include "engine/launch.hpp"

namespace tokdyno {

// Reads the flags of a launch command into a config. A flag that is a setting's becomes that setting, and any other
// stays an argument.
class FlagReader {
 public:
  FlagReader(Config& config, std::vector<Setting> settings, std::span<const std::string> words);

  // `read_own` sees each flag first, and returns true if it has dealt with it.
  void read_all(const std::function<bool(const std::string& flag)>& read_own = nullptr);
  // Takes the next word as the value of `flag`, and refuses a command that has none.
  std::string value_for(const std::string& flag);
  // Reads a switch, and the "on" or "off" that may follow it. Returns true, false, or null for "auto".
  json::value read_switch(const std::string& flag);

 private:
  void read_setting(const Setting& setting, const std::string& flag);

  Config& config_;
  std::vector<Setting> settings_;
  Strings words_;
  std::size_t next_ = 0;
};

}  // namespace tokdyno
