#pragma once

#include "base/error.hpp"
#include "os/child.hpp"

namespace tokdyno {

// Downloads go through the curl program, which knows the user's proxies and certificates.

struct RemoteFile {
  std::string url;
  std::optional<std::int64_t> bytes;
  std::string sha256;   // empty where there is none to check
  bool on_hub = false;  // only then is HF_TOKEN sent
};

// The server answered 401 or 403.
struct AccessDenied : Failure {
  using Failure::Failure;
};

// A file on Hugging Face, or on HF_ENDPOINT. A data set's repository starts with "datasets/".
RemoteFile hub_file(std::string_view repository, std::string_view revision, std::string_view path,
                    std::optional<std::int64_t> bytes, std::string sha256);
Output fetch_from_hub(const std::string& path);

// Does nothing if `target` is already the file. Shows progress, and resumes where it stopped.
void download(const RemoteFile& file, const Path& target);

}  // namespace tokdyno
