#include "bench.hpp"
#include "verbena/cosim/debug/gdb_stub.hpp"
#include "verbena/cosim/debug/monitor.hpp"

namespace verbena::fuzz {
namespace {

struct HaltedCore {
  HaltedCore() { platform.power_on(); }

  formats::Scenario scenario = two_hosts({"firmware.cpu=riscv"});
  platform::Platform platform{scenario};
};

}  // namespace

// Each piece is a byte and a text. The byte says whether that is sent as it is, as a packet or as
// a monitor command. The first piece's also chooses the node.
void gdb(std::string_view input) {
  platform::Platform& platform = bench_for<HaltedCore>(10'000).platform;
  const formats::NodeIndex node{input.empty() ? 0U : octets(input).front() / 4U % 3};
  cpu::RiscvCpu& core = *platform.riscv_core(node);
  bool stops_at_end = false;
  debug::GdbStub stub(core, [&](std::string_view command) {
    return debug::run_monitor_command(platform, node, command, stops_at_end);
  });
  for (std::string_view piece : pieces_of(input)) {
    const unsigned form = take_byte(piece) % 4;
    const std::string sent = form == 0   ? std::string(piece)
                             : form == 1 ? debug::frame("qRcmd," + debug::to_hex(piece))
                                         : debug::frame(piece);
    for (const char byte : sent) {
      if (stub.take(byte) != debug::GdbStub::Request::kNone) {
        stub.halted({});
      }
    }
  }
  core.set_debugger(nullptr);
  debug::PacketReader answers;
  for (const char byte : stub.output()) {
    require(answers.take(byte) != debug::PacketReader::Event::kBadPacket, "answers are intact");
  }
}

}  // namespace verbena::fuzz
