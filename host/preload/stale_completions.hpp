#pragma once

#include <rdma/rdma_user_rxe.h>

#include <cstdint>

// When a QP is reset, adapters' own providers take its completions out of its CQs, and programs
// that use the QP again count on that. The rxe provider leaves them. So we mark them in the ring,
// which is safe while another thread polls, and the polling hooks skip what is marked.
namespace verbena::preload {

// In place of a completion's status.
inline constexpr std::uint32_t kStaleStatus = 0xFF;

// `ring` is a CQ's place in the memfd of its uverbs file.
void mark_completions_stale(int memfd, const mminfo& ring, std::uint32_t qpn);

}  // namespace verbena::preload
