#include "verbena/host/driver/device_files.hpp"

#include <endian.h>
#include <fmt/core.h>
#include <rdma/ib_user_mad.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "verbena/host/driver/uverbs/uverbs_file.hpp"

#include "verbena/host/driver/cm/cm_file.hpp"
#include "verbena/host/driver/offload/offload_file.hpp"
#include "verbena/host/driver/pci/function_abi.hpp"
#include "verbena/host/driver/pci/function_file.hpp"

namespace verbena::driver {
namespace {

using UmadHeader = ib_user_mad_hdr;

constexpr std::string_view kIwarp = "iwarp/";

// As a kernel's timers do, ours round up. A live fabric may run this far ahead of the wall clock.
constexpr Picoseconds kTick = milliseconds(1);
constexpr std::uint32_t kLongestTimeoutMs = 24 * 60 * 60 * 1000;

template <class Structure>
Structure load(wire::ConstBytes bytes) {
  Structure structure;
  if (bytes.size() < sizeof structure) {
    throw FileError(EINVAL);
  }
  std::memcpy(&structure, bytes.data(), sizeof structure);
  return structure;
}

template <class Request>
AgentSpec spec_of(const Request& request, PortNumber port) {
  AgentSpec spec{port, wire::MadClass{request.mgmt_class}, request.mgmt_class_version};
  if (request.qpn > 1 || request.rmpp_version > 1) {
    throw FileError(EINVAL);
  }
  spec.rmpp = request.rmpp_version != 0;
  if (request.mgmt_class != 0) {
    if ((request.qpn == 0) != wire::is_subnet_management(spec.mad_class) ||
        (spec.rmpp && !class_has_rmpp(spec.mad_class))) {
      throw FileError(EINVAL);
    }
    spec.methods = std::bitset<128>(request.method_mask[1]) << 64;
    spec.methods |= std::bitset<128>(request.method_mask[0]);
  }
  return spec;
}

class UmadFile final : public File {
 public:
  UmadFile(const Opening& opening, PortNumber port)
      : mads_(opening.driver.mads),
        port_(port),
        process_(opening.process),
        descriptor_(opening.descriptor) {}

  ~UmadFile() override {
    for (const std::optional<AgentId>& agent : agents_) {
      if (agent) {
        mads_.remove_agent(*agent);
      }
    }
  }

  void write(wire::ConstBytes data) override {
    const auto header = load<UmadHeader>(data);
    const wire::ConstBytes mad = data.subspan(sizeof header);
    if (mad.size() < wire::rmpp::kPayloadOffset) {
      throw FileError(EINVAL);
    }
    constexpr std::uint8_t kPathBits = 0x7F;
    const Qpn qp = wire::is_subnet_management(wire::mad::kClass.get(mad))
                       ? kSubnetManagementQp
                       : Qpn{be32toh(header.qpn) & raw(kMulticastQp)};
    const Picoseconds timeout = milliseconds(std::min(header.timeout_ms, kLongestTimeoutMs));
    mads_.send(agent(header.id), mad,
               {Lid{be16toh(header.lid)}, qp, static_cast<Sl>(header.sl % kServiceLevels),
                header.pkey_index, static_cast<std::uint8_t>(header.path_bits & kPathBits)},
               {header.timeout_ms == 0 ? timeout : timeout + kTick, header.retries});
  }

  void ioctl(std::uint32_t request, wire::Bytes argument) override {
    switch (request) {
      case IB_USER_MAD_ENABLE_PKEY:
        has_pkey_index_ = true;
        break;
      case IB_USER_MAD_REGISTER_AGENT:
        register_agent(load<ib_user_mad_reg_req>(argument), argument);
        break;
      case IB_USER_MAD_REGISTER_AGENT2:
        register_agent(load<ib_user_mad_reg_req2>(argument), argument);
        break;
      case IB_USER_MAD_UNREGISTER_AGENT:
        mads_.remove_agent(agent(load<std::uint32_t>(argument)));
        agents_[load<std::uint32_t>(argument)].reset();
        break;
      default:
        throw FileError(ENOTTY);
    }
  }

 private:
  AgentId agent(std::uint32_t slot) const {
    if (slot >= agents_.size() || !agents_[slot]) {
      throw FileError(EINVAL);
    }
    return *agents_[slot];
  }

  void register_agent(const ib_user_mad_reg_req& request, wire::Bytes answer) {
    if (!has_pkey_index_) {
      throw FileError(EINVAL, "only umad's header with a P_Key index is supported");
    }
    AgentSpec spec = spec_of(request, port_);
    spec.oui = wire::Field<>{0, 24}.get(request.oui);
    add_agent(spec, answer);
  }

  void register_agent(ib_user_mad_reg_req2 request, wire::Bytes answer) {
    if ((request.flags & ~IB_USER_MAD_REG_FLAGS_CAP) != 0) {
      request.flags = IB_USER_MAD_REG_FLAGS_CAP;
      std::memcpy(answer.data(), &request, sizeof request);
      throw FileError(EINVAL);
    }
    AgentSpec spec = spec_of(request, port_);
    spec.oui = request.oui;
    spec.user_rmpp = (request.flags & IB_USER_MAD_USER_RMPP) != 0;
    spec.rmpp = spec.rmpp && !spec.user_rmpp;
    add_agent(spec, answer);
  }

  void add_agent(const AgentSpec& spec, wire::Bytes answer) {
    const auto slot = static_cast<std::uint32_t>(
        std::ranges::find(agents_, std::optional<AgentId>()) - agents_.begin());
    if (slot == agents_.size()) {
      throw FileError(ENOMEM);
    }
    agents_[slot] = mads_.add_agent(spec, [this, slot](const Arrival& mad) { pass_on(slot, mad); });
    if (!agents_[slot]) {
      throw FileError(EINVAL, spec.mad_class == wire::MadClass::kDirectedRoute
                                  ? "a subnet manager already runs on this host; to bring your "
                                    "own, start the fabric with `verbena up --sm none`"
                                  : "");
    }
    std::memcpy(answer.data(), &slot, sizeof slot);
  }

  void pass_on(std::uint32_t slot, const Arrival& arrival) const {
    const wire::MadAddress& peer = arrival.peer;
    const UmadHeader header{.id = slot,
                            .status = arrival.timed_out ? ETIMEDOUT : 0U,
                            .length = static_cast<__u32>(sizeof(UmadHeader) + arrival.mad.size()),
                            .qpn = htobe32(raw(peer.qp)),
                            .lid = htobe16(raw(peer.lid)),
                            .sl = raw(peer.sl),
                            .path_bits = peer.path_bits,
                            .pkey_index = peer.pkey_index};
    std::string record(header.length, '\0');
    std::memcpy(record.data(), &header, sizeof header);
    std::memcpy(&record[sizeof header], arrival.mad.data(), arrival.mad.size());
    process_.deliver(descriptor_, std::move(record));
  }

  MadLayer& mads_;
  PortNumber port_;
  Process& process_;
  Descriptor descriptor_;
  std::array<std::optional<AgentId>, 32> agents_;
  bool has_pkey_index_ = false;
};

// A port's IsSM bit is set while this is open.
class IssmFile final : public File {
 public:
  IssmFile(DeviceState& device, PortNumber port) : device_(device), port_(port) {
    if (!device.claim_for_manager(port)) {
      throw FileError(EAGAIN);
    }
  }
  ~IssmFile() override { device_.release_from_manager(port_); }

 private:
  DeviceState& device_;
  PortNumber port_;
};

std::unique_ptr<File> open_device_file(const Opening& opening, std::string_view name) {
  Driver& driver = opening.driver;
  if (name == "events") {
    return std::make_unique<EventFile>(opening.process, opening.descriptor);
  }
  if (name == function_abi::kFileName && driver.device.function() != nullptr) {
    return open_function_file(*driver.device.function(), opening.process, opening.descriptor);
  }
  if (name == "rdma_cm") {
    return cm::open_cm_file(opening);
  }
  if (name == "offload0") {
    return toe::open_offload_file(opening);
  }
  if (name == "uverbs0" && driver.device.queues() != nullptr) {
    return std::make_unique<UverbsFile>(opening);
  }
  for (unsigned index = 0; const auto& [port, state] : driver.state.ports()) {
    if (name == fmt::format("umad{}", index)) {
      return std::make_unique<UmadFile>(opening, port);
    }
    if (name == fmt::format("issm{}", index)) {
      return std::make_unique<IssmFile>(driver.state, port);
    }
    ++index;
  }
  throw FileError(ENOENT);
}

}  // namespace

// Each device has one uverbs file, and a umad and an issm file for each of its ports.
DeviceFileName find_device_file(std::span<Driver* const> devices, std::string_view name) {
  const std::string_view prefix = name.starts_with(kIwarp) ? kIwarp : "";
  std::size_t first_port = 0;
  for (std::size_t index = 0; index < devices.size(); ++index) {
    if (name == fmt::format("{}uverbs{}", prefix, index)) {
      return {devices[index], fmt::format("{}uverbs0", prefix)};
    }
    const std::size_t ports = devices[index]->state.ports().size();
    for (std::size_t port = 0; port < ports; ++port) {
      for (const char* kind : {"umad", "issm"}) {
        if (name == fmt::format("{}{}{}", prefix, kind, first_port + port)) {
          return {devices[index], fmt::format("{}{}{}", prefix, kind, port)};
        }
      }
    }
    first_port += ports;
  }
  return {devices.front(), std::string(name)};
}

std::unique_ptr<File> open_file(const Opening& opening, std::string_view name) {
  if (name.starts_with(kIwarp)) {
    Opening as_iwarp = opening;
    as_iwarp.device = DeviceKind::kIwarp;
    return open_device_file(as_iwarp, name.substr(kIwarp.size()));
  }
  return open_device_file(opening, name);
}

}  // namespace verbena::driver
