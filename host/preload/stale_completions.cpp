#include "verbena/host/preload/stale_completions.hpp"

#include <rdma/ib_user_verbs.h>
#include <unistd.h>

#include <cstddef>

namespace verbena::preload {

void mark_completions_stale(int memfd, const mminfo& ring, std::uint32_t qpn) {
  const auto word_at = [&](std::uint64_t offset) {
    std::uint32_t word = 0;
    return pread(memfd, &word, sizeof word, static_cast<off_t>(ring.offset + offset)) > 0 ? word
                                                                                          : 0;
  };
  const std::uint32_t mask = word_at(offsetof(rxe_queue_buf, index_mask));
  const std::uint32_t log2_slot_bytes = word_at(offsetof(rxe_queue_buf, log2_elem_size));
  const std::uint32_t end = word_at(offsetof(rxe_queue_buf, producer_index)) & mask;
  for (std::uint32_t index = word_at(offsetof(rxe_queue_buf, consumer_index)) & mask; index != end;
       index = (index + 1) & mask) {
    const std::uint64_t slot = sizeof(rxe_queue_buf) + (std::uint64_t{index} << log2_slot_bytes);
    if (word_at(slot + offsetof(ib_uverbs_wc, qp_num)) == qpn &&
        pwrite(memfd, &kStaleStatus, sizeof kStaleStatus,
               static_cast<off_t>(ring.offset + slot + offsetof(ib_uverbs_wc, status))) < 0) {
      return;
    }
  }
}

}  // namespace verbena::preload
