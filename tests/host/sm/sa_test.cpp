// What osmtest leaves unchecked: the paths of a MultiPathRecord, and when a lease ends.

#include <boost/test/unit_test.hpp>

#include "host/sm/fake_subnet.hpp"
#include "verbena/firmware/wire/sa_records.hpp"
#include "verbena/host/sm/sa_client.hpp"

namespace verbena::sm::test {
namespace {

struct Administered : FakeSubnet {
  Administered() : FakeSubnet(two_level_tree(3, 2, 1, 2)) { sweep(); }
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(multipaths_start_with_pairs_that_share_no_port, Administered) {
  namespace multipath = wire::sa::multipath_record;
  namespace path_record = wire::sa::path_record;
  using Pairs = std::vector<std::pair<Lid, Lid>>;
  constexpr wire::sa::ComponentMask kWithCount = 1U << 6;
  const auto pairs_for = [this](wire::sa::ComponentMask components) {
    wire::Mad request =
        sa_request(wire::sa::kGetMulti, multipath::kId, multipath::component::kCounts | components);
    const wire::Bytes record = wire::sa::data(request);
    record[5] = 2;  // NumbPath
    multipath::kSourceCount.set(record, 2);
    multipath::kDestinationCount.set(record, 2);
    for (unsigned host = 0; host < 4; ++host) {
      multipath::gid(host).set(record, gid_of(hosts[host]));
    }
    const Message answer = ask(request);
    Pairs pairs;
    for (std::size_t at = wire::sa::kDataOffset; at < answer.size(); at += path_record::kBytes) {
      const auto found = std::span(answer).subspan(at);
      pairs.emplace_back(path_record::kSlid.get(found), path_record::kDlid.get(found));
    }
    return pairs;
  };
  BOOST_CHECK(pairs_for(kWithCount) ==
              (Pairs{{lid_of(hosts[0]), lid_of(hosts[2])}, {lid_of(hosts[1]), lid_of(hosts[3])}}));
  BOOST_CHECK_EQUAL(pairs_for(0).size(), 4);
}

BOOST_FIXTURE_TEST_CASE(a_service_lasts_for_its_latest_lease, Administered) {
  namespace service = wire::sa::service_record;
  wire::Mad offer = sa_request(
      wire::Method::kSet, service::kId,
      service::component::kServiceId | service::component::kGid | service::component::kLease);
  service::kGid.set(wire::sa::data(offer), gid_of(hosts[1]));
  service::kLease.set(wire::sa::data(offer), 5);
  const auto status_after = [this](std::int64_t seconds) {
    pass(milliseconds(1'000) * seconds);
    return wire::mad::kStatus.get(ask(sa_request(wire::Method::kGet, service::kId)));
  };
  ask(offer);
  BOOST_CHECK(status_after(4) == wire::MadStatus::kOk);
  ask(offer);
  BOOST_CHECK(status_after(4) == wire::MadStatus::kOk);
  BOOST_CHECK(status_after(1) == wire::sa::kNoRecords);
}

}  // namespace verbena::sm::test
