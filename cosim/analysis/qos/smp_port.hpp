#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "verbena/host/sm/smp_queue.hpp"

namespace verbena::qos_tools {

// A port of this host, opened through libibumad for directed-route requests alone, so that a subnet
// manager may run on it too. When the device fails, its calls throw std::system_error.
class SmpPort final : public sm::MadPort {
 public:
  // An empty name or port 0 leaves the choice to libibumad.
  SmpPort(const std::string& adapter, PortNumber port);
  SmpPort(const SmpPort&) = delete;
  SmpPort& operator=(const SmpPort&) = delete;
  ~SmpPort() override;

  void send(wire::ConstBytes mad, const wire::MadAddress& to) override;
  Picoseconds now() const override;
  void wake_at(Picoseconds time) override { wake_time_ = time; }

  // Waits for the next response or timeout, and passes it to `queue`.
  void serve(sm::SmpQueue& queue);

 private:
  int device_;
  int agent_;
  std::vector<std::uint8_t> buffer_;
  std::chrono::steady_clock::time_point opened_ = std::chrono::steady_clock::now();
  Picoseconds wake_time_ = kNever;
};

}  // namespace verbena::qos_tools
