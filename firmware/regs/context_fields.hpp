#pragma once

#include "verbena/firmware/regs/contexts.hpp"
#include "verbena/firmware/wire/verbs_commands.hpp"

// How values that span several registers lie in the block of contexts.
namespace verbena::regs::contexts {

enum class Operation : std::uint8_t { kCreate, kDestroy, kLoad, kStore, kAttach, kDetach, kMove };

template <class Low, class High>
constexpr std::uint64_t join(Low low, High high) {
  return std::uint64_t{high.value} << 32 | low.value;
}

template <class Low, class High>
constexpr void split(std::uint64_t value, Low& low, High& high) {
  low.value = static_cast<std::uint32_t>(value);
  high.value = static_cast<std::uint32_t>(value >> 32);
}

constexpr AddressVector path_in(const Storage& in) {
  return {.dgid = {join(in.gid_prefix_low, in.gid_prefix_high),
                   Guid{join(in.gid_guid_low, in.gid_guid_high)}},
          .dlid = in.path.dlid,
          .sl = in.path.sl,
          .path_bits = in.path.path_bits,
          .global = in.path.routed,
          .static_rate = wire::sa::Rate{in.static_rate.code}};
}

constexpr void put_path(Storage& out, const AddressVector& path) {
  out.path = {path.dlid, path.sl, path.global, path.path_bits};
  out.static_rate = {raw(path.static_rate)};
  split(path.dgid.prefix, out.gid_prefix_low, out.gid_prefix_high);
  split(raw(path.dgid.guid), out.gid_guid_low, out.gid_guid_high);
}

constexpr QpContext qp_in(const Storage& in) {
  return {.state = QpState{in.qp_control.state},
          .port = in.qp_control.port,
          .pkey_index = in.qp_control.pkey_index,
          .access = in.rights.mask,
          .mtu = in.qp_control.mtu,
          .timeout = in.qp_limits.timeout,
          .retries = in.qp_limits.retries,
          .rnr_retries = in.qp_limits.rnr_retries,
          .min_rnr_timer = in.qp_limits.min_rnr_timer,
          .max_reads_out = in.qp_limits.max_reads_out,
          .max_reads_in = in.qp_limits.max_reads_in,
          .qkey = in.qkey.value,
          .peer = in.peer.qp,
          .receive_psn = in.receive_psn.psn,
          .send_psn = in.send_psn.psn,
          .path = path_in(in)};
}

constexpr void put_qp(Storage& out, const QpContext& qp) {
  out.qp_control = {raw(qp.state), qp.mtu, qp.port, qp.pkey_index};
  out.rights = {qp.access};
  out.qp_limits = {qp.timeout,     qp.retries,       qp.min_rnr_timer,
                   qp.rnr_retries, qp.max_reads_out, qp.max_reads_in};
  out.qkey = {qp.qkey};
  out.peer = {qp.peer};
  out.receive_psn = {qp.receive_psn};
  out.send_psn = {qp.send_psn};
  put_path(out, qp.path);
}

// These call `visit` with the registers that the functions above use.
constexpr void visit_path(Storage& all, auto visit) {
  visit(all.path, all.static_rate, all.gid_prefix_low, all.gid_prefix_high, all.gid_guid_low,
        all.gid_guid_high);
}

constexpr void visit_qp(Storage& all, auto visit) {
  visit(all.qp_control, all.rights, all.qp_limits, all.qkey, all.peer, all.receive_psn,
        all.send_psn);
  visit_path(all, visit);
}

}  // namespace verbena::regs::contexts
