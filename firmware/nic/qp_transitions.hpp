#pragma once

#include "verbena/firmware/wire/verbs_commands.hpp"

namespace verbena::firmware {

// The QP state machine. True if a QP may make this move with just these attributes.
bool may_move(QpType type, QpState from, QpState to, std::uint32_t attributes);

// Copies the attributes that `request` names.
void apply(const command::ModifyQp& request, QpContext& context);

}  // namespace verbena::firmware
