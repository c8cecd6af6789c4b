// What host programs send across the bridge, live and from a recording.

#include <sstream>

#include "bench.hpp"
#include "verbena/cosim/control/control.hpp"
#include "verbena/cosim/replay/recorded_setup.hpp"
#include "verbena/cosim/replay/replay.hpp"
#include "verbena/host/bridge/message_ring.hpp"

namespace verbena::fuzz {
namespace {

using bridge::BridgeError;
using bridge::Kind;

struct DeafPrograms final : live::ProgramIo {
  void send(const live::ClientId& /*client*/, const bridge::Message& /*reply*/) override {}
  std::shared_ptr<live::ClientMemory> memory_of(const live::ClientId& /*client*/) override {
    return memory;
  }
  std::filesystem::path folder_of(const live::Machine& /*machine*/) const override { return {}; }
  void update_sysfs(const live::Machine& /*machine*/,
                    const bridge::SysfsFiles& /*files*/) override {}

  std::shared_ptr<Memory> memory = std::make_shared<Memory>();
};

// Each piece is an offset in the rings' memory, and bytes that the program writes there.
void scribble_on_rings(std::string_view input) {
  const auto shared = std::make_unique<bridge::SharedRings>();
  bridge::MessageRings rings(*shared, bridge::End::kSimulator);
  try {
    for (std::string_view piece : pieces_of(input)) {
      std::size_t offset = 0;
      for (int byte = 0; byte < 3; ++byte) {
        offset = (offset << 8 | take_byte(piece)) % sizeof *shared;
      }
      piece.copy(reinterpret_cast<char*>(shared.get()) + offset, sizeof *shared - offset);
      for (unsigned taken = 0; const auto message = rings.receive(); ++taken) {
        require(taken < bridge::SharedRing::kSlots, "a ring holds no more than its slots");
        require(message->kind != Kind::kControl, "no call comes through a ring");
      }
      rings.count_received();
      rings.send({{.kind = Kind::kData}, std::string(piece)});
      rings.take_need_for_bell();
    }
  } catch (const BridgeError&) {
    // The server would end that client.
  }
}

// Entries with good checksums. Each piece is a kind, a client with flags, a delay and a body.
std::string seal(std::string_view input) {
  using namespace recording;
  std::string bytes = signature();
  Picoseconds time;
  for (std::string_view piece : pieces_of(input)) {
    const EntryKind kind{take_byte(piece)};
    const std::uint8_t client = take_byte(piece);
    time = time + microseconds(take_byte(piece));
    append_entry(bytes, {kind, time, Client{client & 3U}, (client & 4) != 0, (client & 8) != 0,
                         std::string(piece)});
  }
  return bytes;
}

}  // namespace

// Either writes to the rings, or pieces that are each a byte to choose one of two programs, and a
// message. With the late answer to a DMA, a program writes to its own memory.
void bridge(std::string_view input) {
  if (input.starts_with('\xFF')) {
    return scribble_on_rings(input.substr(1));
  }
  auto& subnet = bench_for<Subnet>(100);
  DeafPrograms io;
  const formats::NodeNames names(subnet.scenario.topology);
  live::PauseState pause_state(subnet.session);
  live::Programs programs(io, subnet.session.hosts(), subnet.scenario.topology, names);
  live::Control control({subnet.session, names, pause_state, programs, "fabric"});
  for (std::string_view piece : pieces_of(input)) {
    const live::ClientId client = take_byte(piece) % 2 == 0 ? "a" : "b";
    try {
      bridge::Message message = bridge::decode(piece);
      if (message.kind == Kind::kControl) {
        control.repeat(message);
      } else if (message.kind == Kind::kDmaDone) {
        io.memory->write(message.value, message.bytes(), {});
      } else {
        programs.handle(client, message);
      }
    } catch (const BridgeError&) {
      programs.remove(client);
    }
    subnet.run(microseconds(100));
  }
}

// A whole file, or entries to seal. They are replayed on our own fabric, since theirs could name
// any file.
void recording(std::string_view input) {
  using namespace recording;
  std::istringstream file(input.starts_with(signature().front()) ? std::string(input)
                                                                 : seal(input));
  try {
    Reader reader(file, "input");
    const Setup setup(reader);
    auto& subnet = bench_for<Subnet>(100);
    replay(subnet.session, reader, setup.start(), {subnet.session.now() + milliseconds(50)}, [] {});
    subnet.run(milliseconds(1));
  } catch (const InputError&) {
    return;
  }
}

}  // namespace verbena::fuzz
