#pragma once

#include <memory>

#include "verbena/cosim/control/controlled.hpp"
#include "verbena/host/bridge/message.hpp"

namespace verbena::live {

// `verbena ctl tcb`. The words are a host, an optional TID, and then field names to show or
// NAME=VALUE to set. Each SET_TCB_FIELD holds a copy of `token` until the card answers, so the
// token's use count tells when all are done. Throws InputError.
Answer run_tcb_command(const Controlled& fabric, std::span<const std::string> words,
                       const std::shared_ptr<void>& token);

// The same for a debugger, which only looks. The words follow the host's name.
std::string show_tcbs(platform::Platform& platform, formats::NodeIndex host,
                      std::span<const std::string> words);

}  // namespace verbena::live
