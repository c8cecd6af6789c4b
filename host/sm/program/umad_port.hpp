#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "verbena/host/sm/mad_port.hpp"
#include "verbena/host/sm/subnet_manager.hpp"

namespace verbena::sm {

// A port of this host, opened through libibumad and marked IsSM. When the device fails, its calls
// throw std::system_error.
class UmadPort final : public MadPort {
 public:
  // An empty name or port 0 leaves the choice to libibumad.
  UmadPort(const std::string& adapter, PortNumber port);

  void send(wire::ConstBytes mad, const wire::MadAddress& to) override;
  Picoseconds now() const override;
  void wake_at(Picoseconds time) override { wake_time_ = time; }

  // Hands `manager` the next MAD or wake-up, or returns after a short wait for one.
  void serve(SubnetManager& manager);

 private:
  class Descriptor {
   public:
    Descriptor(int number, int (*close)(int)) : number_(number), close_(close) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { close_(number_); }

    int number() const { return number_; }

   private:
    int number_;
    int (*close_)(int);
  };

  void receive(SubnetManager& manager, int timeout_ms);
  void report_port_state(SubnetManager& manager);

  std::string adapter_;
  PortNumber port_;
  Descriptor device_;
  std::map<wire::MadClass, int> agents_;
  Descriptor is_sm_;  // opened last: from then on, requests must find an agent
  std::vector<std::uint8_t> inbox_;
  std::chrono::steady_clock::time_point opened_ = std::chrono::steady_clock::now();
  Picoseconds wake_time_ = kNever;
  Picoseconds next_state_check_;
  unsigned failed_reads_ = 0;
};

}  // namespace verbena::sm
