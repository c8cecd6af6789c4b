#include "verbena/cosim/bridge/programs.hpp"

#include <cerrno>
#include <utility>

#include "verbena/host/bridge/sysfs_folder.hpp"

namespace verbena::live {

using namespace bridge;
using formats::NodeIndex;

namespace {

constexpr std::size_t kLongestName = 1024;

}  // namespace

Programs::Programs(ProgramIo& io, platform::Hosts& hosts, const formats::Topology& topology,
                   const formats::NodeNames& names)
    : io_(io), drivers_(hosts), topology_(topology), names_(names) {}

Programs::~Programs() {
  *alive_ = false;
  for (const auto& [folder, host] : hosts_) {
    for (const NodeIndex node : host.machine.nodes()) {
      drivers_.driver(node).state.on_change({});
    }
  }
}

std::optional<NodeIndex> Programs::host_of(const ClientId& client) const {
  const auto program = programs_.find(client);
  return program == programs_.end() ? std::nullopt
                                    : std::optional(program->second.machine().nodes().front());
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
  if (message.kind == Kind::kResolve || message.kind == Kind::kDescribe) {
    return look_up(client, message);
  }
  if (program == programs_.end() || !ready_.contains(client)) {
    throw BridgeError("a program must first attach to a host");
  }
  const auto its_host = [&]() -> Host& { return hosts_.at(program->second.machine().folder()); };
  if (message.kind == Kind::kSync && message.value != 0) {
    its_host().mirrors.insert(client);
    io_.reply(client, message.call, 0, encode(files_of(its_host())));
  } else if (message.kind == Kind::kCounters) {
    read_counters(client, message.call, its_host());
  } else {
    program->second.handle(message);
  }
}

void Programs::look_up(const ClientId& client, const Message& request) {
  try {
    const Machine machine = Machine::find(topology_, names_, request.body.substr(0, kLongestName));
    if (request.kind == Kind::kDescribe) {
      return io_.reply(client, request.call, 0, machine.description().encode());
    }
    if (const NodeIndex node = machine.nodes().front();
        !request.body.empty() && topology_[node].type == NodeType::kAdapter) {
      return io_.reply(client, request.call, 0,
                       bytes_of_structure(platform::Hosts::address_of(node)));
    }
  } catch (const InputError&) {
    // The program's resolver goes on to the machine's own sources of names.
  }
  io_.reply(client, request.call, ENOENT);
}

template <class Ask>
void Programs::ask_devices(const Host& host, Ask ask, std::function<void()> then) {
  const auto done = [alive = alive_, left = std::make_shared<std::size_t>(host.devices.size()),
                     then = std::move(then)] {
    if (*alive && --*left == 0) {
      then();
    }
  };
  for (const NodeIndex node : host.machine.nodes()) {
    ask(drivers_.driver(node), done);
  }
}

Programs::Host& Programs::host_for(const Machine& machine) {
  const auto [entry, is_new] = hosts_.try_emplace(machine.folder(), Host{machine});
  if (is_new) {
    for (const NodeIndex node : machine.nodes()) {
      entry->second.devices.push_back(
          {machine.device_name(node), &drivers_.driver_on_kernel_thread(node)});
      drivers_.driver(node).state.on_change([this, node] { device_changed(node); });
    }
  }
  return entry->second;
}

void Programs::attach(const ClientId& client, const Message& request) {
  Host* host = nullptr;
  try {
    host = &host_for(Machine::find(topology_, names_, request.body.substr(0, kLongestName)));
  } catch (const InputError& error) {
    return io_.reply(client, request.call, ENODEV, error.what());
  }
  const Machine& machine = host->machine;
  std::vector<driver::Driver*> devices;
  for (const NodeIndex node : machine.nodes()) {
    devices.push_back(&drivers_.driver(node));
  }
  programs_.try_emplace(client, io_, client, machine, devices,
                        drivers_.times_of(machine.nodes().front()));
  ask_devices(
      *host, [](driver::Driver& device, const auto& done) { device.state.when_known(done); },
      [this, host, client, call = request.call] {
        if (!std::exchange(host->ready, true)) {
          update_sysfs(*host, files_of(*host));
        }
        if (programs_.contains(client)) {
          ready_.insert(client);
        }
        for (const driver::NamedDevice& device : host->devices) {
          io_.attached(client, *device.driver);
        }
        io_.reply(
            client, call, 0,
            join_words(
                {host->machine.name(), io_.folder_of(host->machine),
                 std::to_string(raw(platform::Hosts::address_of(host->machine.nodes().front())))}));
      });
}

// The reply repeats the values, so that a replay can compare them.
void Programs::read_counters(const ClientId& client, CallId call, Host& host) {
  ask_devices(
      host, [](driver::Driver& device, const auto& done) { device.counters.refresh(done); },
      [this, &host, client, call] {
        const SysfsFiles files = driver::counter_files(host.devices);
        update_sysfs(host, files);
        io_.reply(client, call, 0, encode(files));
      });
}

// A device is in its server's folder, and in one of its own.
void Programs::device_changed(NodeIndex node) {
  for (const std::string& folder :
       std::set{Machine(topology_, node).folder(), Machine::around(topology_, node).folder()}) {
    if (const auto host = hosts_.find(folder); host != hosts_.end() && host->second.ready) {
      update_sysfs(host->second, driver::sysfs_files(host->second.devices));
    }
  }
}

SysfsFiles Programs::files_of(const Host& host) {
  SysfsFiles files = driver::sysfs_files(host.devices);
  files.merge(driver::counter_files(host.devices));
  files.merge(host.machine.identity_files());
  return files;
}

void Programs::update_sysfs(const Host& host, const SysfsFiles& files) {
  io_.update_sysfs(host.machine, files);
  for (const ClientId& client : host.mirrors) {
    io_.send(client, {{.kind = Kind::kSysfs}, encode(files)});
  }
}

void Programs::remove(const ClientId& client) {
  ready_.erase(client);
  if (const auto program = programs_.extract(client)) {
    hosts_.at(program.mapped().machine().folder()).mirrors.erase(client);
  }
}

}  // namespace verbena::live
