#pragma once

#include <cstring>
#include <deque>
#include <set>

#include "verbena/firmware/wire/smp_attributes.hpp"
#include "verbena/host/driver/cm/abi.hpp"
#include "verbena/host/driver/device_files.hpp"

namespace verbena::driver::cm {

// Two drivers and a subnet administrator, on a wire that loses what it is told to.
struct Subnet {
  static constexpr PortNumber kPort{1};
  static constexpr Lid kSaLid{9};
  static constexpr Sl kSl{5};
  static constexpr Lid kMlid{0xC007};

  // Host n has LID n, GUID n and the address 127.1.0.n.
  struct Host final : Device, Directory {
    Host(Subnet& its_subnet, std::uint16_t its_number) : subnet(its_subnet), number(its_number) {}

    void post_mad(PortNumber /*port*/, const wire::Mad& mad, const wire::MadAddress& to) override {
      subnet.carry(mad, Lid{number}, to.lid);
    }
    void post_command(PortNumber port, const wire::Mad& command) override {
      using namespace wire;
      Mad answer = command;
      mad::kMethod.set(answer, Method::kGetResponse);
      if (mad::kAttribute.get(command) == node_info::kId) {
        node_info::kPortCount.set(smp::data(answer), 1);
        node_info::kNodeGuid.set(smp::data(answer), Guid{number});
      } else if (mad::kAttribute.get(command) == port_info::kId) {
        port_info::kSmLid.set(smp::data(answer), kSaLid);
      }
      if (mad::kMethod.get(command) == Method::kGet) {
        call_at(now(), [this, port, answer] { driver.state.command_arrived(port, answer); });
      }
    }
    Picoseconds now() const override { return subnet.clock; }
    void wake_at(Picoseconds time) override {
      call_at(time, [this] { driver.mads.wake(); });
    }
    void call_at(Picoseconds time, std::function<void()> action) override {
      subnet.calendar.emplace(time, std::move(action));
    }
    Entry self() const override {
      return {Ipv4Address{0x7F01'0000U + number}, kPort, Guid{number}};
    }
    std::optional<Entry> find(Ipv4Address address) const override {
      const std::uint32_t other = raw(address) - 0x7F01'0000;
      return other == 1 || other == 2 ? std::optional(Entry{address, kPort, Guid{other}})
                                      : std::nullopt;
    }

    Subnet& subnet;
    std::uint16_t number;
    Driver driver{*this, *this};
  };

  void carry(const wire::Mad& mad, Lid from, Lid to) {
    const wire::AttributeId attribute = wire::mad::kAttribute.get(mad);
    sent.push_back(mad);
    if (to_lose.contains(attribute)) {
      to_lose.erase(to_lose.find(attribute));
    } else if (to == kSaLid) {
      deliver(administer(mad), to, from);
    } else {
      deliver(mad, from, to);
    }
  }

  void deliver(const wire::Mad& mad, Lid from, Lid to) {
    calendar.emplace(clock + microseconds(1), [this, mad, from, to] {
      (to == Lid{1} ? first : second).driver.mad_arrived(kPort, mad, {from, kGeneralServicesQp});
    });
  }

  wire::Mad administer(wire::Mad mad) {
    namespace path = wire::sa::path_record;
    const wire::Bytes record = wire::sa::data(mad);
    const wire::Method method = wire::mad::kMethod.get(mad);
    wire::mad::kMethod.set(mad, wire::Method::kGetResponse);
    if (wire::mad::kAttribute.get(mad) == path::kId) {
      path::kDlid.set(record, static_cast<Lid>(path::kDgid.get(record).guid));
      path::kSlid.set(record, static_cast<Lid>(path::kSgid.get(record).guid));
      path::kSl.set(record, kSl);
      path::kMtu.set_exactly(record, Mtu::k1024);
    } else {
      wire::sa::member_record::kMlid.set(record, kMlid);
      joins += method == wire::Method::kSet ? 1 : 0;
      leaves += method == wire::Method::kDelete ? 1 : 0;
    }
    return mad;
  }

  void run(Picoseconds duration = milliseconds(1)) {
    const Picoseconds end = clock + duration;
    while (!calendar.empty() && calendar.begin()->first <= end) {
      const auto next = calendar.extract(calendar.begin());
      clock = next.key();
      next.mapped()();
    }
    clock = end;
  }

  auto count_sent(wire::AttributeId attribute) const {
    return std::ranges::count_if(
        sent, [=](const wire::Mad& mad) { return wire::mad::kAttribute.get(mad) == attribute; });
  }

  Picoseconds clock;
  std::multimap<Picoseconds, std::function<void()>> calendar;
  std::multiset<wire::AttributeId> to_lose;
  std::vector<wire::Mad> sent;
  int joins = 0;
  int leaves = 0;
  Host first{*this, 1};
  Host second{*this, 2};
};

// A program with one rdma_cm file open.
struct Program final : Process, HostMemory {
  explicit Program(Subnet::Host& host) {
    host.driver.state.when_known([] {});
    host.subnet.run();
    opened = open_file({host.driver, *this, Descriptor{}}, "rdma_cm");
  }

  std::shared_ptr<HostMemory> memory() override { return {std::shared_ptr<void>(), this}; }
  File* file(Descriptor /*descriptor*/) override { return other_file; }
  void deliver(Descriptor /*descriptor*/, std::string /*record*/) override {}
  void set_readable(Descriptor /*descriptor*/, bool now) override { readable = now; }
  bool read(std::uint64_t address, wire::Bytes data) override {
    std::memcpy(data.data(), &address, std::min(data.size(), sizeof address));
    return true;  // each address holds itself
  }
  bool write(std::uint64_t /*address*/, wire::ConstBytes /*data*/, Purpose /*purpose*/) override {
    return false;
  }

  // Returns an errno.
  template <class Command, class Response = char>
  int attempt(std::uint32_t code, Command command, Response* response = nullptr) {
    const rdma_ucm_cmd_hdr header{code, sizeof command, sizeof(Response)};
    std::array<std::uint8_t, sizeof header + sizeof command> bytes{};
    std::memcpy(bytes.data(), &header, sizeof header);
    std::memcpy(&bytes[sizeof header], &command, sizeof command);
    try {
      opened->command(bytes, {}, [response](const Outcome& outcome) {
        std::ranges::copy(outcome.response, reinterpret_cast<char*>(response));
      });
    } catch (const FileError& error) {
      return error.number;
    }
    return 0;
  }

  template <class Response = char, class Command>
  Response call(std::uint32_t code, Command command) {
    Response response{};
    if (const int error = attempt(code, command, &response)) {
      throw FileError(error, std::strerror(error));
    }
    return response;
  }

  std::unique_ptr<File> opened;
  File* other_file = nullptr;
  bool readable = false;
};

}  // namespace verbena::driver::cm
