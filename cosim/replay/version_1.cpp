#include "verbena/cosim/replay/version_1.hpp"

#include <rdma/ib_user_verbs.h>

#include "verbena/host/text/text.hpp"

namespace verbena::recording {

bool Version1Calls::is_to_be_skipped(Client client, const bridge::Message& message) {
  using enum bridge::Kind;
  const std::pair file{client, message.file};
  std::string_view body = message.body;
  if (message.kind == kOpen && text::contains(body.substr(0, body.find('\0')), "uverbs")) {
    uverbs_files_.insert(file);
  } else if (message.kind == kOpen) {
    uverbs_files_.erase(file);
  }
  if (message.kind != kCommand || !uverbs_files_.contains(file) ||
      body.size() < sizeof(ib_uverbs_cmd_hdr)) {
    return false;
  }
  // The first only asks for the capabilities, and the others were refused.
  const std::uint32_t command = bridge::take_structure<ib_uverbs_cmd_hdr>(body).command;
  return command == IB_USER_VERBS_CMD_QUERY_DEVICE || command == IB_USER_VERBS_CMD_ALLOC_MW ||
         command == IB_USER_VERBS_CMD_RESIZE_CQ || command == IB_USER_VERBS_CMD_CREATE_XSRQ ||
         (command & IB_USER_VERBS_CMD_FLAG_EXTENDED) != 0;
}

}  // namespace verbena::recording
