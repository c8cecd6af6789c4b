#include "verbena/host/driver/uverbs/attributes.hpp"

#include <endian.h>

#include "verbena/firmware/wire/smp_attributes.hpp"
#include "verbena/host/driver/uverbs/request.hpp"
#include "verbena/host/driver/uverbs/verbs_device.hpp"

namespace verbena::driver {

using namespace wire;

namespace {

std::uint64_t capabilities(DeviceKind kind) {
  constexpr std::uint64_t kAtomicWrite = std::uint64_t{1} << 40;  // from Linux 6.2
  constexpr std::uint64_t kCommon = IB_UVERBS_DEVICE_BAD_PKEY_CNTR |
                                    IB_UVERBS_DEVICE_CURR_QP_STATE_MOD |
                                    IB_UVERBS_DEVICE_PORT_ACTIVE_EVENT |
                                    IB_UVERBS_DEVICE_SYS_IMAGE_GUID | IB_UVERBS_DEVICE_SRQ_RESIZE;
  return kind == DeviceKind::kIwarp
             ? kCommon
             : kCommon | IB_UVERBS_DEVICE_RC_RNR_NAK_GEN | IB_UVERBS_DEVICE_MEM_WINDOW |
                   IB_UVERBS_DEVICE_MEM_WINDOW_TYPE_2B | kAtomicWrite;
}

}  // namespace

std::string extended_attributes(DeviceKind kind) {
  return bytes_of(ib_uverbs_ex_query_device_resp{.device_cap_flags_ex = capabilities(kind)})
      .substr(offsetof(ib_uverbs_ex_query_device_resp, odp_caps));
}

std::string device_attributes(const DeviceState& device, DeviceKind kind) {
  using namespace node_info;
  constexpr std::uint32_t kAtomicWithinDevice = 1;
  constexpr std::uint32_t kContexts = VerbsDevice::kMaxContexts;
  const DeviceState::Attribute& info = device.ports().begin()->second.node_info;
  ib_uverbs_query_device_resp attributes{.fw_ver = std::uint64_t{1} << 32,
                                         .node_guid = htobe64(raw(kNodeGuid.get(info))),
                                         .sys_image_guid = htobe64(raw(kSystemGuid.get(info))),
                                         .max_mr_size = ~std::uint64_t{0},
                                         .page_size_cap = ~std::uint64_t{0xFFF},
                                         .vendor_id = kVendorId.get(info),
                                         .vendor_part_id = kDeviceId.get(info),
                                         .hw_ver = kRevision.get(info),
                                         .max_qp = kContexts,
                                         .max_qp_wr = kMaxWorkRequests,
                                         .device_cap_flags = static_cast<__u32>(capabilities(kind)),
                                         .max_sge = kMaxSegments,
                                         .max_sge_rd = kMaxSegments,
                                         .max_cq = kContexts,
                                         .max_cqe = kMaxCompletions,
                                         .max_mr = kContexts,
                                         .max_pd = kMaxDomains,
                                         .max_qp_rd_atom = kMaxReadsOutstanding,
                                         .max_res_rd_atom = kMaxReadsOutstanding * kContexts,
                                         .max_qp_init_rd_atom = kMaxReadsOutstanding,
                                         .atomic_cap = kAtomicWithinDevice,
                                         .max_mw = kContexts,
                                         .max_mcast_grp = kMaxGroupsPerQp,
                                         .max_mcast_qp_attach = kContexts,
                                         .max_total_mcast_qp_attach = kMaxGroupsPerQp * kContexts,
                                         .max_ah = kContexts,
                                         .max_srq = kContexts,
                                         .max_srq_wr = kMaxWorkRequests,
                                         .max_srq_sge = kMaxSegments,
                                         .max_pkeys = static_cast<__u16>(kPartitionCap.get(info)),
                                         .local_ca_ack_delay = 8,
                                         .phys_port_cnt = static_cast<__u8>(device.ports().size())};
  if (kind == DeviceKind::kIwarp) {
    attributes.atomic_cap = attributes.max_mw = attributes.max_ah = attributes.max_mcast_grp = 0;
    attributes.max_mcast_qp_attach = attributes.max_total_mcast_qp_attach = 0;
  }
  return bytes_of(attributes);
}

std::string port_attributes(const DeviceState::Port& port) {
  using namespace port_info;
  constexpr std::uint8_t kInfiniBand = 1;
  const auto byte = [&port](auto field) { return static_cast<__u8>(field.get(port.info)); };
  // The field has eight bits, so Linux too gives NDR for anything faster.
  const LaneSpeed speed = std::min(port.active_speed(), LaneSpeed::kNdr);
  return bytes_of(ib_uverbs_query_port_resp{.port_cap_flags = kCapabilityMask.get(port.info),
                                            .max_msg_sz = kMaxMessageBytes,
                                            .bad_pkey_cntr = kPKeyViolations.get(port.info),
                                            .gid_tbl_len = guid_info::kBlockEntries,
                                            .pkey_tbl_len = static_cast<__u16>(port.pkeys.size()),
                                            .lid = raw(kLid.get(port.info)),
                                            .sm_lid = raw(kSmLid.get(port.info)),
                                            .state = byte(kState),
                                            .max_mtu = byte(kMtuCap),
                                            .active_mtu = byte(kNeighborMtu),
                                            .lmc = byte(kLmc),
                                            .max_vl_num = byte(kVlCap),
                                            .sm_sl = byte(kSmSl),
                                            .subnet_timeout = byte(kSubnetTimeout),
                                            .active_width = byte(kLinkWidthActive),
                                            .active_speed = static_cast<__u8>(1U << raw(speed)),
                                            .phys_state = byte(kPhysicalState),
                                            .link_layer = kInfiniBand});
}

}  // namespace verbena::driver
