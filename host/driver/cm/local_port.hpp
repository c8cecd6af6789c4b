#pragma once

#include "verbena/host/driver/driver.hpp"

namespace verbena::driver::cm {

using Path = std::array<std::uint8_t, wire::sa::path_record::kBytes>;  // a PathRecord

// The port that has the host's address, and its way to the subnet administrator.
class LocalPort {
 public:
  enum class QueryId : std::uint32_t {};
  // With 0 and a record, or with an errno.
  using Answer = std::function<void(int error, wire::ConstBytes record)>;

  // The SA's records of the port hold only for as long as this stays the same.
  struct Registration {
    bool operator==(const Registration&) const = default;

    Lid lid{};
    unsigned reregistrations = 0;
    unsigned outages = 0;
  };

  explicit LocalPort(Driver& driver);

  PortNumber number() const { return number_; }

  // The rest need the device's state to be known.
  Guid node_guid() const;
  Registration registration() const;
  Gid gid() const { return gid_of(driver_.directory.self()); }
  Gid gid_of(const Directory::Entry& host) const;
  // Of the partition that IPoIB's first interface would be in.
  PKey pkey() const;
  std::uint16_t index_of(PKey pkey) const;
  std::uint8_t path_bits(Lid own_lid) const;
  // What a QP on a path of this rate is limited to; 0 for no limit.
  wire::sa::Rate static_rate(wire::sa::Rate path_rate) const;
  wire::MadAddress far_end(const Path& path) const;

  // Sets the request's header. `answer` comes later.
  QueryId ask_sa(wire::Method method, wire::AttributeId attribute,
                 wire::sa::ComponentMask components, wire::ConstBytes record, Picoseconds timeout,
                 Answer answer);
  void cancel(QueryId query) { queries_.erase(query); }

 private:
  const DeviceState::Port& state() const { return driver_.state.ports().at(number_); }
  void answered(const Arrival& arrival);

  Driver& driver_;
  PortNumber number_;
  std::optional<AgentId> sa_agent_;
  std::map<QueryId, Answer> queries_;
  std::uint32_t queries_made_ = 0;
};

}  // namespace verbena::driver::cm
