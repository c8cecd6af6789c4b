#include "verbena/cosim/bridge/programs.hpp"

#include <cerrno>

#include "verbena/host/bridge/sysfs_folder.hpp"
#include "verbena/host/driver/sysfs.hpp"

namespace verbena::live {

using namespace bridge;
using formats::NodeIndex;

Programs::Programs(ProgramIo& io, platform::Hosts& hosts, const formats::Topology& topology,
                   const formats::NodeNames& names)
    : io_(io), drivers_(hosts), topology_(topology), names_(names) {}

Programs::~Programs() {
  *alive_ = false;
  for (const auto& [node, host] : hosts_) {
    drivers_.driver(node).state.on_change({});
  }
}

std::optional<NodeIndex> Programs::host_of(const ClientId& client) const {
  const auto program = programs_.find(client);
  return program == programs_.end() ? std::nullopt : std::optional(program->second.host());
}

std::size_t Programs::open_file_count() const {
  std::size_t count = 0;
  for (const auto& [client, program] : programs_) {
    count += program.open_file_count();
  }
  return count;
}

void Programs::handle(const ClientId& client, Message& message) {
  const auto program = programs_.find(client);
  if (message.kind == Kind::kAttach && program == programs_.end()) {
    return attach(client, message);
  }
  if (message.kind == Kind::kResolve) {
    return resolve(client, message);
  }
  if (program == programs_.end() || !hosts_.at(program->second.host()).ready) {
    throw BridgeError("a program must first attach to a host");
  }
  const NodeIndex node = program->second.host();
  if (message.kind == Kind::kSync && message.value != 0) {
    hosts_.at(node).mirrors.insert(client);
    return io_.reply(client, message.call, 0,
                     encode(driver::sysfs_files(drivers_.driver(node).state)));
  }
  program->second.handle(message);
}

void Programs::resolve(const ClientId& client, const Message& request) {
  const std::optional<NodeIndex> node = names_.find_one(request.body);
  if (!node || topology_[*node].type != NodeType::kAdapter) {
    return io_.reply(client, request.call, ENOENT);
  }
  io_.reply(client, request.call, 0, bytes_of_structure(platform::Hosts::address_of(*node)));
}

NodeIndex Programs::find_host(const std::string& name) const {
  if (!name.empty()) {
    return names_.node(name, {"host"});
  }
  for (const NodeIndex host : topology_.hosts()) {
    if (topology_[host].first_cabled_port()) {
      return host;
    }
  }
  return NodeIndex{0};
}

void Programs::attach(const ClientId& client, const Message& request) {
  constexpr std::size_t kLongestName = 1024;
  NodeIndex node{};
  try {
    node = find_host(request.body.substr(0, kLongestName));
  } catch (const InputError& error) {
    return io_.reply(client, request.call, ENODEV, error.what());
  }
  programs_.try_emplace(client, io_, client, node, drivers_.driver(node), drivers_.times_of(node));
  driver::DeviceState& device = drivers_.driver(node).state;
  if (hosts_.try_emplace(node).second) {
    device.on_change([this, node] { update_sysfs(node); });
  }
  device.when_known([this, alive = alive_, node, client, call = request.call] {
    if (!*alive) {
      return;
    }
    if (!hosts_.at(node).ready) {
      update_sysfs(node);
    }
    io_.attached(client, drivers_.driver(node).state);
    io_.reply(client, call, 0,
              join_words({topology_[node].name, io_.folder_of(node),
                          std::to_string(raw(platform::Hosts::address_of(node)))}));
  });
}

void Programs::update_sysfs(NodeIndex node) {
  Host& host = hosts_.at(node);
  const driver::DeviceState& device = drivers_.driver(node).state;
  io_.update_sysfs(node, device);
  host.ready = true;
  for (const ClientId& client : host.mirrors) {
    io_.send(client, {{.kind = Kind::kSysfs}, encode(driver::sysfs_files(device))});
  }
}

void Programs::remove(const ClientId& client) {
  if (const auto program = programs_.extract(client)) {
    hosts_.at(program.mapped().host()).mirrors.erase(client);
  }
}

}  // namespace verbena::live
