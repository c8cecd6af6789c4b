#include "verbena/host/driver/cm/cm_file.hpp"

#include <cerrno>
#include <cstddef>
#include <cstring>

#include "verbena/host/driver/cm/channel.hpp"
#include "verbena/host/driver/offload/socket.hpp"

namespace verbena::driver::cm {
namespace {

using wire::ConstBytes;

// One command's bytes, and the room that the program has for a response.
struct Call {
  // Newer libraries add fields at the ends of structures; `least` is the size without them.
  template <class Command>
  Command as(std::size_t least = sizeof(Command)) const {
    if (input.size() < least) {
      throw FileError(EINVAL);
    }
    Command command{};
    std::memcpy(&command, input.data(), std::min(input.size(), sizeof command));
    return command;
  }

  void require_room(std::size_t least) const {
    if (room < least) {
      throw FileError(ENOSPC);
    }
  }

  template <class Response>
  Outcome respond(std::uint64_t address, Response response) const {
    const ConstBytes bytes = bytes_in(response).first(std::min(room, sizeof response));
    return {0, address, {bytes.begin(), bytes.end()}};
  }

  ConstBytes input;
  std::size_t room;
};

Address address_in(__kernel_sockaddr_storage storage, std::size_t size) {
  if (size > sizeof storage) {
    throw FileError(EINVAL);
  }
  return Address::parse(bytes_in(storage).first(size));
}

Address address_in(sockaddr_in6 address) {
  return Address::parse(bytes_in(address));
}

QpKind kind_for(const rdma_ucm_create_id& command) {
  const QpKind asked{command.qp_type};
  if (command.ps == RDMA_PS_TCP) {
    return QpKind::kRc;
  }
  if (command.ps == RDMA_PS_UDP || command.ps == RDMA_PS_IPOIB) {
    return QpKind::kUd;
  }
  if (command.ps != RDMA_PS_IB || asked < QpKind::kRc || asked > QpKind::kUd) {
    throw FileError(EINVAL);
  }
  return asked;
}

class CmFile final : public File {
 public:
  CmFile(std::vector<Manager*> devices, const Opening& opening)
      : process_(opening.process), channel_(std::move(devices), opening) {}

  void command(ConstBytes data, Descriptor /*channel*/, Done done) override {
    const auto header = Call{data}.as<rdma_ucm_cmd_hdr>();
    const ConstBytes body = data.subspan(sizeof header);
    if (header.in > body.size()) {
      throw FileError(EINVAL);
    }
    done(run(header.cmd, {body.first(header.in), header.out}));
  }

 private:
  Outcome run(std::uint32_t code, const Call& call) {
    switch (code) {
      case RDMA_USER_CM_CMD_CREATE_ID:
        return create_id(call);
      case RDMA_USER_CM_CMD_DESTROY_ID:
        return destroy_id(call);
      case RDMA_USER_CM_CMD_MIGRATE_ID:
        return migrate_id(call);
      case RDMA_USER_CM_CMD_GET_EVENT:
        return get_event(call);
      case RDMA_USER_CM_CMD_QUERY_ROUTE:
        return query_route(call);
      case RDMA_USER_CM_CMD_INIT_QP_ATTR:
        return init_qp_attr(call);
      case RDMA_USER_CM_CMD_JOIN_IP_MCAST:
        return join_ip_group(call);
      case RDMA_USER_CM_CMD_JOIN_MCAST:
        return join_group(call);
      case RDMA_USER_CM_CMD_LEAVE_MCAST:
        return leave_group(call);
      default:
        run_without_response(code, call);
        return {};
    }
  }

  void run_without_response(std::uint32_t code, const Call& call) {
    switch (code) {
      case RDMA_USER_CM_CMD_BIND_IP: {
        const auto command = call.as<rdma_ucm_bind_ip>();
        return channel_.find(command.id).bind(address_in(command.addr));
      }
      // librdmacm tries this with AF_IB, and on failure keeps to the commands that are for IP.
      case RDMA_USER_CM_CMD_BIND: {
        const auto command = call.as<rdma_ucm_bind>();
        return channel_.find(command.id).bind(address_in(command.addr, command.addr_size));
      }
      case RDMA_USER_CM_CMD_RESOLVE_IP: {
        const auto command = call.as<rdma_ucm_resolve_ip>();
        return channel_.find(command.id)
            .resolve_address(address_in(command.src_addr), address_in(command.dst_addr));
      }
      case RDMA_USER_CM_CMD_RESOLVE_ROUTE:
        return resolve_route(call.as<rdma_ucm_resolve_route>());
      case RDMA_USER_CM_CMD_LISTEN: {
        const auto command = call.as<rdma_ucm_listen>();
        return channel_.find(command.id).listen(command.backlog);
      }
      case RDMA_USER_CM_CMD_CONNECT: {
        const auto command = call.as<rdma_ucm_connect>(offsetof(rdma_ucm_connect, ece));
        return channel_.find(command.id).connect(command.conn_param);
      }
      case RDMA_USER_CM_CMD_ACCEPT:
        return accept(call.as<rdma_ucm_accept>(offsetof(rdma_ucm_accept, ece)));
      case RDMA_USER_CM_CMD_REJECT:
        return reject(call.as<rdma_ucm_reject>());
      case RDMA_USER_CM_CMD_DISCONNECT:
        return channel_.find(call.as<rdma_ucm_disconnect>().id).disconnect();
      case RDMA_USER_CM_CMD_NOTIFY:
        return notify(call.as<rdma_ucm_notify>());
      case RDMA_USER_CM_CMD_SET_OPTION:
        return set_option(call.as<rdma_ucm_set_option>());
      default:
        throw FileError(code <= RDMA_USER_CM_CMD_JOIN_MCAST ? ENOSYS : EINVAL);
    }
  }

  Outcome create_id(const Call& call) {
    const auto command = call.as<rdma_ucm_create_id>();
    call.require_room(sizeof(rdma_ucm_create_id_resp));
    Endpoint& endpoint = channel_.add(PortSpace{command.ps}, kind_for(command));
    endpoint.uid = command.uid;
    return call.respond(command.response, rdma_ucm_create_id_resp{raw(endpoint.handle)});
  }

  Outcome destroy_id(const Call& call) {
    const auto command = call.as<rdma_ucm_destroy_id>();
    call.require_room(sizeof(rdma_ucm_destroy_id_resp));
    return call.respond(command.response,
                        rdma_ucm_destroy_id_resp{channel_.destroy(channel_.find(command.id))});
  }

  Outcome migrate_id(const Call& call) {
    const auto command = call.as<rdma_ucm_migrate_id>();
    call.require_room(sizeof(rdma_ucm_migrate_resp));
    File* const file = process_.file(Descriptor{command.fd});
    const auto* const previous = dynamic_cast<CmFile*>(file);
    if (previous == nullptr) {
      throw FileError(file == nullptr ? ENOENT : EINVAL);
    }
    return call.respond(command.response,
                        rdma_ucm_migrate_resp{channel_.adopt(previous->channel_.find(command.id))});
  }

  Outcome get_event(const Call& call) {
    const auto command = call.as<rdma_ucm_get_event>();
    call.require_room(offsetof(Event, reserved));
    return call.respond(command.response, channel_.take_event());
  }

  Outcome query_route(const Call& call) const {
    const auto command = call.as<rdma_ucm_query>();
    call.require_room(offsetof(rdma_ucm_query_route_resp, ibdev_index));
    return call.respond(command.response, channel_.find(command.id).route());
  }

  Outcome init_qp_attr(const Call& call) const {
    const auto command = call.as<rdma_ucm_init_qp_attr>();
    call.require_room(sizeof(ib_uverbs_qp_attr));
    return call.respond(command.response,
                        channel_.find(command.id).qp_attributes(QpStage{command.qp_state}));
  }

  Outcome join_ip_group(const Call& call) const {
    const auto command = call.as<rdma_ucm_join_ip_mcast>();
    return join(call, command, address_in(command.addr), JoinState::kFullMember);
  }

  Outcome join_group(const Call& call) const {
    const auto command = call.as<rdma_ucm_join_mcast>();
    if (command.join_flags >= RDMA_MC_JOIN_FLAG_RESERVED) {
      throw FileError(EINVAL);
    }
    return join(call, command, address_in(command.addr, command.addr_size),
                command.join_flags == RDMA_MC_JOIN_FLAG_FULLMEMBER
                    ? JoinState::kFullMember
                    : JoinState::kSendOnlyFullMember);
  }

  template <class Command>
  Outcome join(const Call& call, const Command& command, const Address& group,
               JoinState state) const {
    call.require_room(sizeof(rdma_ucm_create_id_resp));
    const Groups::MemberId member = channel_.find(command.id).join(group, state, command.uid);
    return call.respond(command.response, rdma_ucm_create_id_resp{raw(member)});
  }

  Outcome leave_group(const Call& call) {
    const auto command = call.as<rdma_ucm_destroy_id>();
    call.require_room(sizeof(rdma_ucm_destroy_id_resp));
    return call.respond(command.response,
                        rdma_ucm_destroy_id_resp{channel_.leave(Groups::MemberId{command.id})});
  }

  void resolve_route(const rdma_ucm_resolve_route& command) const {
    constexpr std::uint32_t kLongestMs = 24 * 60 * 60 * 1000;
    if (command.timeout_ms == 0) {
      throw FileError(EINVAL);
    }
    channel_.find(command.id).resolve_route(milliseconds(std::min(command.timeout_ms, kLongestMs)));
  }

  void accept(const rdma_ucm_accept& command) const {
    Endpoint& endpoint = channel_.find(command.id);
    endpoint.accept(command.conn_param);
    if (command.conn_param.valid != 0) {
      endpoint.uid = command.uid;
    }
  }

  void reject(const rdma_ucm_reject& command) const {
    const auto reason =
        command.reason == 0 ? RejectReason::kConsumer : RejectReason{command.reason};
    if (reason != RejectReason::kConsumer && reason != RejectReason::kVendorOptionUnsupported) {
      throw FileError(EINVAL);
    }
    channel_.find(command.id).reject(reason, {command.private_data, command.private_data_len});
  }

  void notify(const rdma_ucm_notify& command) const {
    constexpr std::uint32_t kCommunicationEstablished = 4;  // IBV_EVENT_COMM_EST
    Endpoint& endpoint = channel_.find(command.id);
    if (command.event != kCommunicationEstablished) {
      throw FileError(EINVAL);
    }
    endpoint.establish();
  }

  void set_option(const rdma_ucm_set_option& command) const {
    Endpoint& endpoint = channel_.find(command.id);
    if (command.level == RDMA_OPTION_IB && command.optname == RDMA_OPTION_IB_PATH) {
      return endpoint.set_route(primary_path(command));
    }
    if (command.level != RDMA_OPTION_ID) {
      throw FileError(ENOSYS);
    }
    switch (command.optname) {
      case RDMA_OPTION_ID_TOS:
        return endpoint.set_type_of_service(option<std::uint8_t>(command));
      case RDMA_OPTION_ID_REUSEADDR:
        return endpoint.set_reusable(option<int>(command) != 0);
      case RDMA_OPTION_ID_AFONLY:
        return endpoint.set_own_family_only(option<int>(command) != 0);
      case RDMA_OPTION_ID_ACK_TIMEOUT:
        return endpoint.set_ack_timeout(option<std::uint8_t>(command));
      default:
        throw FileError(ENOSYS);
    }
  }

  Path primary_path(const rdma_ucm_set_option& command) const {
    constexpr std::uint32_t kWanted = IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL;
    constexpr std::size_t kEach = sizeof(ib_path_rec_data);
    constexpr std::size_t kMostPaths = 64;
    if (command.optlen % kEach != 0 || command.optlen > kMostPaths * kEach) {
      throw FileError(EINVAL);
    }
    for (std::size_t offset = 0; offset < command.optlen; offset += kEach) {
      if (const auto given = fetch<ib_path_rec_data>(command.optval + offset);
          given.flags == kWanted) {
        Path path;
        std::memcpy(path.data(), given.path_rec, path.size());
        return path;
      }
    }
    throw FileError(EINVAL);
  }

  template <class Value>
  Value option(const rdma_ucm_set_option& command) const {
    if (command.optlen != sizeof(Value)) {
      throw FileError(EINVAL);
    }
    return fetch<Value>(command.optval);
  }

  template <class Value>
  Value fetch(std::uint64_t address) const {
    Value value{};
    if (!process_.memory()->read(address, bytes_in(value))) {
      throw FileError(EFAULT);
    }
    return value;
  }

  Process& process_;
  Channel channel_;
};

Manager* manager_of(Driver& driver, DeviceKind kind) {
  if (!driver.state.ports().contains(driver.directory.self().port)) {
    throw FileError(ENODEV);
  }
  if (kind == DeviceKind::kIwarp && OffloadDriver::of(driver) == nullptr) {
    throw FileError(ENODEV);
  }
  Manager* const manager = Manager::of(driver);
  if (manager == nullptr) {
    throw FileError(EBUSY, "a umad program on this host has taken the connection manager's MADs");
  }
  return manager;
}

}  // namespace

std::unique_ptr<File> open_cm_file(const Opening& opening) {
  std::vector<Manager*> devices{manager_of(opening.driver, opening.device)};
  for (Driver* const other : opening.other_devices) {
    devices.push_back(manager_of(*other, opening.device));
  }
  return std::make_unique<CmFile>(std::move(devices), opening);
}

}  // namespace verbena::driver::cm
