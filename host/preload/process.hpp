#pragma once

#include <poll.h>
#include <sys/stat.h>
#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

// What the hooks do, for this process. Each call fails as its system call does, with errno.
namespace verbena::preload {

class UverbsFile;

// A path as the program gave it, or what stands for it on the simulated host.
class HostPath {
 public:
  explicit HostPath(const char* path);

  const char* c_str() const { return moved_.empty() ? path_ : moved_.c_str(); }
  bool is_device() const;
  // Of a device, such as "umad0".
  std::string_view device_name() const;

 private:
  const char* path_;
  std::string moved_;
};

// Takes no lock and makes no call, so any signal handler may ask.
bool is_device(int descriptor);

// Such as "umad0"; empty if it is the parent's.
std::string device_name(int descriptor);
// Of the open uverbs file whose memfd that is; empty if there is none.
std::string uverbs_name_of(const struct stat& memfd);

int open_device(const char* path, int flags);
ssize_t read_device(int descriptor, void* buffer, std::size_t size);
int poll_device(pollfd& device, int timeout_ms);
ssize_t write_device(int descriptor, const void* data, std::size_t size);
int ioctl_device(int descriptor, std::uint32_t request, void* argument);
// The caller closes the descriptor itself.
void release_device(int descriptor);
// Null if that is none, or the parent's.
std::shared_ptr<UverbsFile> uverbs_file(int descriptor);

// Under the simulated clock: the program has nothing to do about the notices that it has seen.
void report_idle(std::optional<std::uint64_t> notices_seen = std::nullopt);
// It has posted work, so the simulator waits for its next such report.
void note_busy();

// See FabricConnection.
bool sleep_until_news(std::int64_t longest_ns);
// True if no program under the simulated clock has held the fabric for this long.
bool fabric_has_been_free_for(std::int64_t length_ns);

}  // namespace verbena::preload
