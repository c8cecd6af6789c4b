#include "verbena/host/preload/route_netlink.hpp"

#include <linux/rtnetlink.h>
#include <net/if_arp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <span>

#include "verbena/host/preload/hosts.hpp"
#include "verbena/host/preload/interfaces.hpp"

namespace verbena::preload {
namespace {

using bridge::bytes_of_structure;

constexpr std::uint16_t kDisguise = 0x7000;  // added to a request's type
std::atomic<bool> has_disguised = false;

// With zeros for what the bytes lack.
template <class Structure>
Structure load_at(std::string_view bytes, std::size_t offset) {
  Structure structure{};
  bytes.copy(reinterpret_cast<char*>(&structure), sizeof structure, std::min(offset, bytes.size()));
  return structure;
}

bool is_route_socket(int descriptor) {
  return socket_option(descriptor, SOL_SOCKET, SO_DOMAIN) == AF_NETLINK &&
         socket_option(descriptor, SOL_SOCKET, SO_PROTOCOL) == NETLINK_ROUTE;
}

std::string attribute(unsigned short type, const std::string& value) {
  std::string bytes =
      bytes_of_structure(rtattr{static_cast<unsigned short>(RTA_LENGTH(value.size())), type}) +
      value;
  bytes.resize(RTA_ALIGN(bytes.size()));
  return bytes;
}

std::string name_of(const Interface& interface) {
  return std::string(interface.name.data()) + '\0';
}

std::string link_record(const Interface& interface) {
  constexpr std::uint8_t kOperationalUp = 6;
  constexpr std::size_t kEthernetAddressBytes = 6;
  constexpr std::size_t kIpoibAddressBytes = 20;
  const std::string no_address(
      interface.type == ARPHRD_INFINIBAND ? kIpoibAddressBytes : kEthernetAddressBytes, '\0');
  return bytes_of_structure(ifinfomsg{.ifi_type = interface.type,
                                      .ifi_index = static_cast<int>(interface.index),
                                      .ifi_flags = interface.flags}) +
         attribute(IFLA_IFNAME, name_of(interface)) +
         attribute(IFLA_MTU, bytes_of_structure(interface.mtu)) +
         attribute(IFLA_TXQLEN, bytes_of_structure(0)) +
         attribute(IFLA_OPERSTATE, bytes_of_structure(kOperationalUp)) +
         attribute(IFLA_ADDRESS, no_address);
}

std::string address_record(const Interface& interface) {
  const std::string address = bytes_of_structure(interface.address.sin_addr);
  return bytes_of_structure(
             ifaddrmsg{AF_INET, static_cast<__u8>(std::popcount(interface.mask.sin_addr.s_addr)),
                       IFA_F_PERMANENT,
                       static_cast<__u8>(interface.type == ARPHRD_LOOPBACK ? RT_SCOPE_HOST
                                                                           : RT_SCOPE_UNIVERSE),
                       interface.index}) +
         attribute(IFA_ADDRESS, address) + attribute(IFA_LOCAL, address) +
         attribute(IFA_LABEL, name_of(interface));
}

// A request for one link names it by its index, or by an attribute.
std::optional<Interface> link_asked_for(std::string_view body) {
  for (std::size_t offset = sizeof(ifinfomsg); offset + sizeof(rtattr) < body.size();) {
    const auto header = load_at<rtattr>(body, offset);
    if (header.rta_type == IFLA_IFNAME) {
      return interface_named(std::string(body.substr(offset + sizeof header)).c_str());
    }
    offset += RTA_ALIGN(std::max<std::size_t>(header.rta_len, sizeof header));
  }
  return interface_numbered(load_at<ifinfomsg>(body, 0).ifi_index);
}

// `error` is the kernel's, with the request inside it.
std::string answer_for(std::string_view error) {
  const auto to_program = load_at<nlmsghdr>(error, 0);
  const nlmsghdr request = load_at<nlmsgerr>(error, sizeof to_program).msg;
  const std::string_view body = error.substr(sizeof to_program + sizeof(nlmsgerr));
  const auto message = [&](std::uint16_t type, std::uint16_t flags, const std::string& content) {
    return bytes_of_structure(nlmsghdr{static_cast<__u32>(NLMSG_LENGTH(content.size())), type,
                                       flags, request.nlmsg_seq, to_program.nlmsg_pid}) +
           content;
  };
  const auto status = [&](int number) {
    return message(NLMSG_ERROR, NLM_F_CAPPED, bytes_of_structure(nlmsgerr{-number, request}));
  };
  const bool wants_links = request.nlmsg_type == kDisguise + RTM_GETLINK;
  if ((request.nlmsg_flags & NLM_F_DUMP) == 0) {
    const std::optional<Interface> link = wants_links ? link_asked_for(body) : std::nullopt;
    return link ? message(RTM_NEWLINK, 0, link_record(*link)) +
                      ((request.nlmsg_flags & NLM_F_ACK) != 0 ? status(0) : "")
                : status(ENODEV);
  }
  std::string answer;
  for (const Interface& interface : host_interfaces()) {
    if (wants_links) {
      answer += message(RTM_NEWLINK, NLM_F_MULTI, link_record(interface));
    } else if (load_at<rtgenmsg>(body, 0).rtgen_family != AF_INET6) {
      answer += message(RTM_NEWADDR, NLM_F_MULTI, address_record(interface));
    }
  }
  return answer + message(NLMSG_DONE, NLM_F_MULTI, bytes_of_structure(0));
}

}  // namespace

std::optional<std::string> disguised_request(int descriptor, const void* data, std::size_t size) {
  constexpr std::size_t kLongestRequest = 512;
  if (data == nullptr || size < sizeof(nlmsghdr) || size > kLongestRequest) {
    return std::nullopt;
  }
  const std::string_view bytes(static_cast<const char*>(data), size);
  auto header = load_at<nlmsghdr>(bytes, 0);
  if ((header.nlmsg_type != RTM_GETLINK && header.nlmsg_type != RTM_GETADDR) ||
      header.nlmsg_len > size || !is_route_socket(descriptor) || !hides_machine()) {
    return std::nullopt;
  }
  has_disguised = true;
  header.nlmsg_type += kDisguise;
  return bytes_of_structure(header).append(bytes.substr(sizeof header));
}

std::optional<ssize_t> receive_answer(int descriptor, msghdr& message, int flags) {
  if (!has_disguised.load(std::memory_order_relaxed) || !is_route_socket(descriptor)) {
    return std::nullopt;
  }
  std::array<char, 1024> next{};
  const long size = syscall(SYS_recvfrom, descriptor, next.data(), next.size(),
                            MSG_PEEK | (flags & MSG_DONTWAIT), nullptr, nullptr);
  if (size < 0) {
    return -1;
  }
  const std::string_view error(next.data(), size);
  if (load_at<nlmsghdr>(error, 0).nlmsg_type != NLMSG_ERROR ||
      load_at<nlmsgerr>(error, sizeof(nlmsghdr)).msg.nlmsg_type < kDisguise ||
      error.size() < NLMSG_LENGTH(sizeof(nlmsgerr))) {
    return std::nullopt;
  }
  // This fills in the sender, and takes the error off the socket unless the program only peeks.
  syscall(SYS_recvmsg, descriptor, &message, flags);
  const std::string answer = answer_for(error);
  std::size_t copied = 0;
  for (const iovec& part : std::span(message.msg_iov, message.msg_iovlen)) {
    copied += answer.copy(static_cast<char*>(part.iov_base), part.iov_len, copied);
  }
  message.msg_flags = copied < answer.size() ? MSG_TRUNC : 0;
  return (flags & MSG_TRUNC) != 0 ? answer.size() : copied;
}

}  // namespace verbena::preload
