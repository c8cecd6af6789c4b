#include "verbena/rtl_models/chip/mailbox.hpp"

#include <algorithm>

namespace verbena::chip {
namespace {

constexpr unsigned kDepth = 256;
constexpr MadDescriptor kNoMad{.peer = {.lid = kNoLid}};

}  // namespace

using namespace regs::mailbox;

bool Mailbox::put(const MadDescriptor& descriptor) {
  if (!descriptor.host && from_links_ == kDepth) {
    return false;
  }
  ++(descriptor.host ? from_host_ : from_links_);
  waiting_.push(descriptor);
  owner_.mailbox_changed();
  return true;
}

void Mailbox::discard_hosts() {
  waiting_.remove_if([](const MadDescriptor& descriptor) { return descriptor.host; });
  from_host_ = 0;
  owner_.mailbox_changed();
}

void Mailbox::reset() {
  waiting_ = {};
  from_host_ = from_links_ = 0;
  registers_ = {};
  tx_buffer_ = {};
  owner_.mailbox_changed();
}

bool Mailbox::read_registers(std::uint32_t offset, wire::Bytes data) const {
  return decode_read(registers_, *this, offset, data);
}

bool Mailbox::write_registers(std::uint32_t offset, wire::ConstBytes data) {
  return decode_write(registers_, *this, offset, data);
}

const MadDescriptor& Mailbox::oldest() const {
  return empty() ? kNoMad : waiting_.front().descriptor;
}

RxStatus Mailbox::read(RxStatus /*tag*/) const {
  return {!empty(), oldest().host, oldest().command, oldest().port};
}

RxPeer Mailbox::read(RxPeer /*tag*/) const {
  const wire::MadAddress& peer = oldest().peer;
  return {peer.lid, peer.sl, static_cast<std::uint8_t>(peer.pkey_index)};
}

RxQp Mailbox::read(RxQp /*tag*/) const {
  return {oldest().peer.qp, oldest().peer.path_bits};
}

void Mailbox::read(RxBuffer /*tag*/, std::uint32_t offset, wire::Bytes data) const {
  std::copy_n(&oldest().mad[offset], data.size(), data.begin());
}

void Mailbox::write(RxPop /*command*/) {
  if (!empty()) {
    --(oldest().host ? from_host_ : from_links_);
    waiting_.pop();
    owner_.mailbox_changed();
  }
}

void Mailbox::read(TxBuffer /*tag*/, std::uint32_t offset, wire::Bytes data) const {
  std::copy_n(&tx_buffer_[offset], data.size(), data.begin());
}

void Mailbox::write(TxBuffer /*tag*/, std::uint32_t offset, wire::ConstBytes data) {
  std::copy(data.begin(), data.end(), &tx_buffer_[offset]);
}

void Mailbox::write(TxSend command) {
  const TxPeer& peer = registers_.tx_peer;
  owner_.mad_written(
      {tx_buffer_,
       {peer.lid, registers_.tx_qp.number, peer.sl, peer.pkey_index, registers_.tx_qp.path_bits},
       command.port,
       command.to_host,
       command.to_host && command.command});
}

}  // namespace verbena::chip
