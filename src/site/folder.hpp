#pragma once

#include <mutex>
#include <set>

#include "formats/json.hpp"
#include "os/files.hpp"

namespace tokdyno {

// The folder that a site is written to. It lists the files that are ours, and touches no other.
class SiteFolder {
 public:
  explicit SiteFolder(Path root);

  // Any thread may write a file. Writing refuses to replace a file that is not ours.
  void write(const std::string& name, std::string_view bytes);
  void write_in_parts(const std::string& name, const std::function<void(const TextSink&)>& make);
  // Removes the files of earlier builds that this one did not write.
  void finish();

 private:
  Path root_;
  std::set<std::string> earlier_;
  std::mutex mutex_;
  std::set<std::string> written_;
  std::optional<LineLog> list_;
};

}  // namespace tokdyno
