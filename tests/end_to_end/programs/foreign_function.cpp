// A `verbena` in which h2's slot holds a function that has nothing in common with our NIC: a 32-bit
// BAR, three vectors, and one register, which copies a word by DMA and then interrupts.

#include <linux/pci_regs.h>
#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <cstring>
#include <map>
#include <optional>

#include "verbena/cosim/cli/command_line.hpp"
#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/platform/platform.hpp"

namespace {

class Copier final : public sc_core::sc_module {
 public:
  explicit Copier(const sc_core::sc_module_name& name) : sc_module(name) {
    registers.register_b_transport(this, &Copier::serve);
  }

  tlm_utils::simple_target_socket<Copier> registers{"registers"};
  tlm_utils::simple_initiator_socket<Copier> dma{"dma"};

 private:
  static constexpr std::uint32_t kBarBytes = 0x400;
  static constexpr std::uint32_t kMsix = 0x60;
  static constexpr std::uint32_t kTable = 0x100;
  static constexpr std::uint32_t kLastEntry = kTable + 2 * PCI_MSIX_ENTRY_SIZE;

  void serve(tlm::tlm_generic_payload& access, sc_core::sc_time& delay) {
    const std::uint64_t address = access.get_address();
    const std::uint32_t bar = words_[PCI_BASE_ADDRESS_0];
    std::uint32_t& word = words_[address];
    if (access.is_read()) {
      std::memcpy(access.get_data_ptr(), &word, sizeof word);
    } else if (address != kMsix && address != PCI_COMMAND) {
      std::memcpy(&word, access.get_data_ptr(), sizeof word);
      words_[PCI_BASE_ADDRESS_0] &= ~(kBarBytes - 1);
    }
    if (access.is_write() && address == bar) {
      std::uint32_t copied = 0;
      move(tlm::TLM_READ_COMMAND, word, copied, delay);
      move(tlm::TLM_WRITE_COMMAND, word + sizeof word, copied, delay);
      move(tlm::TLM_WRITE_COMMAND, words_[bar + kLastEntry],
           words_[bar + kLastEntry + PCI_MSIX_ENTRY_DATA], delay);
    }
    access.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  void move(tlm::tlm_command command, std::uint64_t address, std::uint32_t& word,
            sc_core::sc_time& delay) {
    tlm::tlm_generic_payload access;
    access.set_command(command);
    access.set_address(address);
    access.set_data_ptr(reinterpret_cast<unsigned char*>(&word));
    access.set_data_length(sizeof word);
    access.set_streaming_width(sizeof word);
    dma->b_transport(access, delay);
  }

  std::map<std::uint64_t, std::uint32_t> words_{{PCI_VENDOR_ID, 0x1234},
                                                {PCI_COMMAND, PCI_STATUS_CAP_LIST << 16},
                                                {PCI_CAPABILITY_LIST, 0x50},
                                                {0x50, kMsix << 8 | PCI_CAP_ID_PM},
                                                {kMsix, 2 << 16 | PCI_CAP_ID_MSIX},
                                                {kMsix + PCI_MSIX_TABLE, kTable}};
};

}  // namespace

int sc_main(int argc, char** argv) {
  using namespace verbena;
  std::optional<Copier> copier;
  return cli::run_command_line(argc, argv, [&](platform::Platform& platform) {
    copier.emplace("copier");
    platform.plug_function(
        formats::NodeNames(platform.topology()).node("h2", {platform.scenario().input}),
        copier->registers, copier->dma);
  });
}
