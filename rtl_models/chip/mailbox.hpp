#pragma once

#include "verbena/firmware/regs/mailbox.hpp"
#include "verbena/rtl_models/chip/mad_queue.hpp"

namespace verbena::chip {

// The mailbox block: the MADs that wait for firmware, and the one that firmware is writing.
class Mailbox {
 public:
  class Owner {
   public:
    virtual void mailbox_changed() = 0;
    virtual void mad_written(const MadDescriptor& descriptor) = 0;

   protected:
    ~Owner() = default;
  };

  explicit Mailbox(Owner& owner) : owner_(owner) {}

  bool empty() const { return waiting_.empty(); }
  // Takes a place in the host's own memory for a MAD that it will put. False if there is none.
  bool reserve_for_host();
  // False if there is no room for a MAD from a link.
  bool put(const MadDescriptor& descriptor);
  // Only commands stay, as the driver waits for their responses.
  void reset();

  bool read_registers(std::uint32_t offset, wire::Bytes data) const;
  bool write_registers(std::uint32_t offset, wire::ConstBytes data);

  regs::mailbox::RxStatus read(regs::mailbox::RxStatus) const;
  regs::mailbox::RxPeer read(regs::mailbox::RxPeer) const;
  regs::mailbox::RxQp read(regs::mailbox::RxQp) const;
  void read(regs::mailbox::RxBuffer, std::uint32_t offset, wire::Bytes data) const;
  void write(regs::mailbox::RxPop);
  void read(regs::mailbox::TxBuffer, std::uint32_t offset, wire::Bytes data) const;
  void write(regs::mailbox::TxBuffer, std::uint32_t offset, wire::ConstBytes data);
  void write(regs::mailbox::TxSend command);

 private:
  const MadDescriptor& oldest() const;
  void free_place_of(const MadDescriptor& descriptor);

  Owner& owner_;
  MadQueue waiting_;
  unsigned from_links_ = 0;
  unsigned from_host_ = 0;  // less commands
  regs::mailbox::Storage registers_;
  wire::Mad tx_buffer_{};
};

}  // namespace verbena::chip
