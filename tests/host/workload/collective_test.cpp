#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <deque>
#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/host/workload/collective_program.hpp"
#include "verbena/host/workload/random.hpp"

namespace verbena::traffic {
namespace {

// Hosts that hold real buffers, and deliver in any order that RC allows. A buffer is cut wherever a
// message starts or ends, and each cell holds the sum of the contributions that have reached it.
class BufferHosts final : public JobHosts {
 public:
  BufferHosts(const Collective& collective, const RailLayout& layout)
      : collective_(collective), ranks_(layout.ranks()), program_(collective, layout) {
    const auto plan = make_plan(collective, layout);
    for (std::uint32_t rank = 0; rank < ranks_; ++rank) {
      cuts_.insert(collective.bytes * rank / ranks_);
      for (std::uint32_t channel = 0; channel < plan->channels(); ++channel) {
        for (std::uint32_t index = 0; index < plan->strands_in_channel(); ++index) {
          note_steps(*plan, {Rank{rank}, channel, index});
        }
      }
    }
    cuts_.erase(collective.bytes);
    for (std::uint32_t rank = 0; rank < ranks_; ++rank) {
      std::map<std::uint64_t, std::uint64_t>& buffer = buffers_.emplace_back();
      for (const std::uint64_t cell : cuts_) {
        buffer[cell] = contribution(rank);
      }
    }
    inputs_ = buffers_;
  }

  void run(Random& random) {
    program_.start(*this);
    while (!under_way_.empty()) {
      const auto pair = std::next(under_way_.begin(),
                                  static_cast<std::ptrdiff_t>(random.below(under_way_.size())));
      const auto [from, to] = pair->first;
      const Message message = std::move(pair->second.front());
      pair->second.pop_front();
      if (pair->second.empty()) {
        under_way_.erase(pair);
      }
      program_.issued(from, message.token);
      BOOST_REQUIRE(!done_.contains(to));
      for (const auto& [cell, value] : message.cells) {
        std::uint64_t& held = buffers_[raw(to)].at(cell);
        const bool adds = message.step.is_partial_sum || is(Operation::kAllToAll);
        held = (adds ? held : 0) + value;
      }
      heard_of_[to].insert(message.heard_of.begin(), message.heard_of.end());
      program_.received(to, from, message.step.piece.bytes, message.tag);
    }
  }

  void check() const {
    BOOST_TEST(done_.size() == ranks_);
    BOOST_TEST(program_.waits().empty());
    const bool is_twice = is(Operation::kAllReduce);
    BOOST_TEST(bytes_ == collective_.bytes * (ranks_ - 1) * (is_twice ? 2 : 1));
    std::uint64_t sum = 0;
    for (std::uint32_t rank = 0; rank < ranks_; ++rank) {
      sum += contribution(rank);
    }
    for (std::uint32_t rank = 0; rank < ranks_; ++rank) {
      for (const auto& [cell, value] : buffers_[rank]) {
        const std::uint32_t owner = owner_of(cell);
        if (is(Operation::kAllGather) || is(Operation::kBroadcast)) {
          BOOST_REQUIRE_EQUAL(value, contribution(is(Operation::kBroadcast) ? 0 : owner));
        } else if (is(Operation::kAllReduce) || rank == (is(Operation::kReduce) ? 0 : owner)) {
          BOOST_REQUIRE_EQUAL(value, sum);
        }
      }
    }
  }

 private:
  struct Message {
    Step step;
    MessageTag tag;
    Token token;
    std::map<std::uint64_t, std::uint64_t> cells;
    std::set<Rank> heard_of;
  };

  static std::uint64_t contribution(std::uint32_t rank) { return Random::mix(rank + 1); }
  bool is(Operation operation) const { return collective_.operation == operation; }

  std::uint32_t owner_of(std::uint64_t cell) const {
    std::uint32_t owner = 0;
    while (collective_.bytes * (owner + 1) / ranks_ <= cell) {
      ++owner;
    }
    return owner;
  }

  void note_steps(const CollectivePlan& plan, CollectivePlan::Strand strand) {
    const std::uint64_t size = std::max<std::uint64_t>(collective_.bytes, 1);
    for (std::uint64_t index = 0; index < plan.length(strand); ++index) {
      const Step step = plan.step(strand, index);
      for (const Rank to : step.to) {
        planned_[{strand.rank, to, MessageTag{strand.channel}}].push_back(step);
        cuts_.insert({step.piece.offset % size, (step.piece.offset + step.piece.bytes) % size});
      }
    }
  }

  Picoseconds now() const override { return {}; }

  void send(Rank from, Rank to, std::uint64_t bytes, MessageTag tag, Token token) override {
    std::deque<Step>& steps = planned_.at({from, to, tag});
    BOOST_REQUIRE(!steps.empty());
    Message message{steps.front(), tag, token, {}, heard_of_[from]};
    steps.pop_front();
    BOOST_REQUIRE_EQUAL(bytes, message.step.piece.bytes);
    message.heard_of.insert(from);
    const std::uint64_t size = collective_.bytes;
    for (const auto& [cell, value] : (is(Operation::kAllToAll) ? inputs_ : buffers_)[raw(from)]) {
      if ((cell + size - message.step.piece.offset % size) % size < bytes) {
        message.cells[cell] = value;
      }
    }
    bytes_ += bytes;
    under_way_[{from, to}].push_back(std::move(message));
  }

  void set_timer(Rank /*rank*/, Picoseconds /*time*/, Token /*token*/) override {
    BOOST_FAIL("one repeat needs no timer");
  }

  void rank_done(Rank rank) override {
    BOOST_REQUIRE(done_.insert(rank).second);
    if (is(Operation::kBarrier)) {
      heard_of_[rank].insert(rank);
      BOOST_REQUIRE_EQUAL(heard_of_[rank].size(), ranks_);
    }
  }

  Collective collective_;
  std::uint32_t ranks_;
  CollectiveProgram program_;
  std::set<std::uint64_t> cuts_;
  std::map<std::tuple<Rank, Rank, MessageTag>, std::deque<Step>> planned_;
  std::vector<std::map<std::uint64_t, std::uint64_t>> inputs_;
  std::vector<std::map<std::uint64_t, std::uint64_t>> buffers_;
  std::map<std::pair<Rank, Rank>, std::deque<Message>> under_way_;
  std::map<Rank, std::set<Rank>> heard_of_;  // the ranks known to have entered
  std::set<Rank> done_;
  std::uint64_t bytes_ = 0;
};

// Rank 0 is in the first server, on any rail.
RailLayout layout_with(std::uint32_t servers, std::uint32_t rails, std::uint32_t turn) {
  std::vector<std::vector<Rank>> ranks(servers);
  for (std::uint32_t server = 0; server < servers; ++server) {
    for (std::uint32_t rail = 0; rail < rails; ++rail) {
      ranks[server].push_back(Rank{server * rails + (rail + turn) % rails});
    }
  }
  return RailLayout(ranks);
}

BOOST_AUTO_TEST_CASE(every_rank_ends_with_every_contribution) {
  for (std::uint32_t seed = 0; seed < 24; ++seed) {
    Random random(seed);
    const std::uint32_t rails = seed < 16 ? 1 : 2 + seed % 3;
    const RailLayout layout = layout_with(seed < 16 ? 2 + seed : 2 + seed % 4, rails, seed / 2);
    for (std::uint8_t code = 0; code <= raw(Operation::kBarrier); ++code) {
      const Operation operation{code};
      for (const Algorithm algorithm : algorithms_for(operation)) {
        // From fewer bytes than ranks to several chunks for each.
        const std::uint64_t bytes = 1 + random.below(random.below(3) == 0 ? 20 : 2'000'000);
        BOOST_TEST_CONTEXT("seed " << seed << ", " << name_of(algorithm) << ' '
                                   << name_of(operation)) {
          BufferHosts hosts({operation, algorithm, operation == Operation::kBarrier ? 0 : bytes},
                            layout);
          hosts.run(random);
          hosts.check();
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(rings_stay_on_rails_and_share_no_adapter) {
  for (const std::uint32_t servers : {2, 3, 4, 7}) {
    for (const std::uint32_t rails : {3, 4, 8}) {
      const RailLayout layout = layout_with(servers, rails, 0);
      std::multiset<Rank> leaving;
      for (std::uint32_t index = 0; index < rails; ++index) {
        const std::vector<Rank> ring = layout.ring(index);
        BOOST_REQUIRE_EQUAL(std::set(ring.begin(), ring.end()).size(), layout.ranks());
        for (std::size_t place = 0; place < ring.size(); ++place) {
          const std::uint32_t from = raw(ring[place]);
          if (const std::uint32_t to = raw(ring[(place + 1) % ring.size()]);
              from / rails != to / rails) {
            BOOST_TEST(from % rails == to % rails);
            leaving.insert(ring[place]);
          }
        }
      }
      BOOST_TEST(leaving.size() == layout.ranks());
      BOOST_TEST(std::set(leaving.begin(), leaving.end()).size() == layout.ranks());
    }
  }
}

BOOST_AUTO_TEST_CASE(servers_of_different_sizes_have_one_rail) {
  const RailLayout layout({{Rank{0}, Rank{2}}, {Rank{1}}});
  BOOST_TEST(layout.rails() == 1U);
  BOOST_TEST((layout.ring(0) == std::vector{Rank{0}, Rank{1}, Rank{2}}));
}

}  // namespace
}  // namespace verbena::traffic
