#pragma once

#include "formats/codec.hpp"
#include "os/descriptor.hpp"

namespace tokdyno {

// The chat model that this machine serves when it is not benchmarking. Both are shell commands.
struct HostedModel {
  std::string stop;
  std::string start;
};
BOOST_DESCRIBE_STRUCT(HostedModel, (), (stop, start))

struct CleanStart {
  double timeout_s = 300;  // for other processes to leave the GPU
  double settle_s = 30;    // a temperature that has not fallen for this long has settled
};
BOOST_DESCRIBE_STRUCT(CleanStart, (), (timeout_s, settle_s))

// What belongs to one user on one machine, and so never to a lab.
struct UserSettings {
  MaybeText label;
  std::map<std::string, std::string> variables;
  std::optional<HostedModel> hosted;
  CleanStart clean_start;
  std::map<std::string, std::string> data;  // benchmark -> a local copy of its data
};
BOOST_DESCRIBE_STRUCT(UserSettings, (), (label, variables, hosted, clean_start, data))

Path user_settings_file();
UserSettings read_user_settings();
// Returns the variable that holds `value`, adding one named after `name` if there is none.
std::string remember_variable(const std::string& name, const std::string& value);

}  // namespace tokdyno
