#pragma once

#include "os/watchdog.hpp"

namespace tokdyno {

// The deep tier's container engine: the one that the docker program reaches, by DOCKER_HOST or its context.

// The user's variables that docker needs, and no others.
Environment docker_variables();
// Returns why Docker does not answer, or null if it does.
std::optional<std::string> docker_problem();
// Refuses, with the remedy, where there is no engine.
void require_docker(std::string_view benchmark, bool with_compose);
// Says which images are missing, checks the disk, and pulls them. Refuses an image that it cannot get.
void require_images(std::string_view benchmark, const Strings& images, std::int64_t bytes_each);

// A name for one job's containers, networks and volumes. All that have it in theirs are removed when this object or
// this process ends; or, after a power cut, when the next one is made.
class ContainerOwner {
 public:
  ContainerOwner();

  [[nodiscard]] const std::string& name() const { return name_; }
  // For Command::holds, so that the removal comes after that command has ended.
  [[nodiscard]] int token() const { return watchdog_->pipe(); }
  // A folder for the job's files, which is removed with the containers.
  [[nodiscard]] const Path& scratch() const { return scratch_; }

 private:
  std::string name_;
  Path scratch_;
  std::optional<Watchdog> watchdog_;
};

extern const CleanupJob kRemoveContainers;

}  // namespace tokdyno
