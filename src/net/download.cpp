#include "net/download.hpp"

#include "base/text.hpp"
#include "net/url.hpp"
#include "os/console.hpp"
#include "os/file_hash.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"
#include "os/system.hpp"

namespace tokdyno {
namespace {

std::string hub_url(const std::string& path) {
  return env("HF_ENDPOINT").value_or("https://huggingface.co") + "/" + path;
}

// The token goes by curl's standard input, since any user can read a command line.
Command curl(const Strings& arguments, bool on_hub) {
  if (!find_program("curl")) refuse("downloads need the curl program. Install it.");
  Command command{.words = {"curl", "--header", "@-", "--silent", "--show-error", "--fail", "--location",
                            "--connect-timeout", "30", "--speed-limit", "1", "--speed-time", "120"}};
  const MaybeText token = on_hub ? env("HF_TOKEN") : std::nullopt;
  if (token) command.input = "Authorization: Bearer " + *token;
  append(command.words, arguments);
  return command;
}

std::int64_t bytes_so_far(const Path& file) {
  return is_file(file) ? static_cast<std::int64_t>(fs::file_size(file)) : 0;
}

void transfer(const RemoteFile& file, const std::string& name, const Path& partial) {
  const std::int64_t missing = file.bytes.value_or(0) - bytes_so_far(partial);
  if (std::cmp_less(fs::space(partial.parent_path()).available, missing))
    refuse("{} needs {} more, and {} has too little free", name, format_bytes(missing), partial.parent_path().string());
  const std::string size = file.bytes ? format_bytes(*file.bytes) : "unknown size";
  say(fmt::format("{} {} ({}).", bytes_so_far(partial) > 0 ? "Resuming" : "Downloading", name, size));
  const Path log = partial.string() + ".log";
  Child child(curl({"--continue-at", "-", "--output", partial, file.url}, file.on_hub), open_log(log).get());
  while (!child.status()) {
    show_progress(fmt::format("{}: {} of {}", name, format_bytes(bytes_so_far(partial)), size));
    wait_for(50 * kMillisecond);
  }
  show_progress("");
  const std::string complaint = excerpt(read_if_present(log).value_or(""));
  fs::remove(log);
  if (contains(complaint, "error: 401") || contains(complaint, "error: 403"))
    throw AccessDenied(fmt::format("the server does not let you download {}: {}", name, complaint));
  if (child.status() != 0)
    fail("the download of {} stopped: {}. The same command goes on from there.", name, complaint);
}

}  // namespace

RemoteFile hub_file(std::string_view repository, std::string_view revision, std::string_view path,
                    std::optional<std::int64_t> bytes, std::string sha256) {
  const std::string escaped_path = replace_all(percent_encode(path), "%2F", "/");
  return {.url = hub_url(fmt::format("{}/resolve/{}/{}", repository, revision, escaped_path)),
          .bytes = bytes,
          .sha256 = std::move(sha256),
          .on_hub = true};
}

Output fetch_from_hub(const std::string& path) { return run_captured(curl({hub_url(path)}, true)); }

void download(const RemoteFile& file, const Path& target) {
  const auto is_whole = [&](const Path& copy) {
    return is_file(copy) && (!file.bytes || bytes_so_far(copy) == file.bytes) &&
           (file.sha256.empty() || file_sha256(copy) == file.sha256);
  };
  if (is_whole(target)) return;
  make_folder(target.parent_path());
  const Path partial = target.string() + ".part";
  if (!file.bytes) fs::remove(partial);  // it might be whole, and a server refuses to resume that
  if (!is_file(partial) || bytes_so_far(partial) < file.bytes) transfer(file, target.filename(), partial);
  if (!is_whole(partial)) {
    fs::remove(partial);
    fail("{} does not match its checksum, and was removed. Run the command again.", target.filename().string());
  }
  fs::rename(partial, target);
}

}  // namespace tokdyno
