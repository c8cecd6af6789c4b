#include "verbena/cosim/live/tap_device.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace verbena::live {
namespace {

constexpr const char* kTunPath = "/dev/net/tun";
constexpr std::size_t kLongestTapFrame = 1 << 16;

std::string tap_refusal(int error, const std::string& device) {
  switch (error) {
    case EPERM:
      return fmt::format(
          "not permitted; make it with `ip tuntap add {} mode tap user $USER`, or "
          "run under `unshare -rn`",
          device);
    case EBUSY:
      return "another program has it open";
    case EINVAL:
      return "an interface of another kind has that name";
    default:
      return std::strerror(error);
  }
}

}  // namespace

TapDevice::TapDevice(const formats::TapSettings& settings)
    : settings_(settings),
      frame_(kLongestTapFrame),
      descriptor_(open(kTunPath, O_RDWR | O_NONBLOCK | O_CLOEXEC)) {
  if (descriptor_ < 0) {
    throw InputError(settings.origin,
                     fmt::format("cannot open {}: {}", kTunPath, std::strerror(errno)));
  }
  ifreq request{};
  request.ifr_flags = IFF_TAP | IFF_NO_PI;
  settings.device.copy(request.ifr_name, IFNAMSIZ - 1);
  if (ioctl(descriptor_, TUNSETIFF, &request) != 0) {
    const std::string cause = tap_refusal(errno, settings.device);
    close(descriptor_);
    throw InputError(settings.origin,
                     fmt::format("cannot use the TAP device {}: {}", settings.device, cause));
  }
}

TapDevice::~TapDevice() {
  close(descriptor_);
}

std::optional<wire::ConstBytes> TapDevice::receive() {
  const ssize_t size = read(descriptor_, frame_.data(), frame_.size());
  if (size < 0 && errno != EAGAIN && errno != EINTR) {
    throw InputError(settings_.origin, fmt::format("the TAP device {} has gone", settings_.device));
  }
  return size > 0 ? std::optional(wire::ConstBytes(frame_).first(size)) : std::nullopt;
}

void TapDevice::send(wire::ConstBytes frame) const {
  [[maybe_unused]] const ssize_t written = write(descriptor_, frame.data(), frame.size());
}

}  // namespace verbena::live
