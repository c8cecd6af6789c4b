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
  // The host's further entries wait in its own memory.
  bool has_room_for_host() const { return from_host_ < kHostDepth; }
  // False if there is no room for a MAD from a link.
  bool put(const MadDescriptor& descriptor);
  void discard_hosts();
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
  static constexpr unsigned kHostDepth = 16;

  const MadDescriptor& oldest() const;

  Owner& owner_;
  MadQueue waiting_;
  unsigned from_links_ = 0;
  unsigned from_host_ = 0;
  regs::mailbox::Storage registers_;
  wire::Mad tx_buffer_{};
};

}  // namespace verbena::chip
