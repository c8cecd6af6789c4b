#include <boost/test/unit_test.hpp>

#include "cm_hosts.hpp"

namespace verbena::driver::cm {
namespace {

using namespace wire::cm;
using enum EventType;
using Id = std::uint32_t;

constexpr std::uint16_t kService = 7174;
constexpr std::uint32_t kFirstHost = 0x7F01'0001;
constexpr std::uint32_t kSecondHost = 0x7F01'0002;
constexpr Picoseconds kOneRetry = milliseconds(600);
constexpr Picoseconds kAllRetries = milliseconds(9'000);

sockaddr_in6 ipv4(std::uint32_t address, std::uint16_t port = kService) {
  const sockaddr_in narrow{AF_INET, htons(port), {htonl(address)}};
  sockaddr_in6 wide{};
  std::memcpy(&wide, &narrow, sizeof narrow);
  return wide;
}

Id create(Program& program, std::uint16_t space = RDMA_PS_TCP) {
  return program.call<Id>(RDMA_USER_CM_CMD_CREATE_ID, rdma_ucm_create_id{.uid = 1, .ps = space});
}

int bind(Program& program, Id id, const sockaddr_in6& address) {
  return program.attempt(RDMA_USER_CM_CMD_BIND_IP, rdma_ucm_bind_ip{0, address, id});
}

std::uint32_t destroy(Program& program, Id id) {
  return program.call<std::uint32_t>(RDMA_USER_CM_CMD_DESTROY_ID, rdma_ucm_destroy_id{0, id});
}

void disconnect(Program& program, Id id) {
  program.call(RDMA_USER_CM_CMD_DISCONNECT, rdma_ucm_disconnect{id});
}

void set_option(Program& program, Id id, std::uint32_t name) {
  program.call(RDMA_USER_CM_CMD_SET_OPTION,
               rdma_ucm_set_option{1, id, RDMA_OPTION_ID, name, sizeof(int)});
}

ib_uverbs_qp_attr attributes(Program& program, Id id, QpStage stage) {
  return program.call<ib_uverbs_qp_attr>(RDMA_USER_CM_CMD_INIT_QP_ATTR,
                                         rdma_ucm_init_qp_attr{0, id, raw(stage)});
}

struct Fixture : Subnet {
  Event expect(Program& program, EventType type, int status = 0) {
    run();
    BOOST_REQUIRE(program.readable);
    const auto event = program.call<Event>(RDMA_USER_CM_CMD_GET_EVENT, rdma_ucm_get_event{});
    BOOST_REQUIRE_EQUAL(event.event, raw(type));
    BOOST_CHECK_EQUAL(static_cast<int>(event.status), status);
    return event;
  }

  Id listen(std::uint32_t backlog = 0, const sockaddr_in6& address = ipv4(0)) {
    const Id id = create(server, space);
    BOOST_REQUIRE_EQUAL(bind(server, id, address), 0);
    server.call(RDMA_USER_CM_CMD_LISTEN, rdma_ucm_listen{id, backlog});
    return id;
  }

  Id resolve() {
    const Id id = create(client, space);
    client.call(RDMA_USER_CM_CMD_RESOLVE_IP, rdma_ucm_resolve_ip{{}, ipv4(kSecondHost), id, 2000});
    expect(client, kAddressResolved);
    client.call(RDMA_USER_CM_CMD_RESOLVE_ROUTE, rdma_ucm_resolve_route{id, 2000});
    expect(client, kRouteResolved);
    return id;
  }

  Id connect() {
    active = resolve();
    client.call(RDMA_USER_CM_CMD_CONNECT,
                rdma_ucm_connect{{17, 0, "hi", 2, 0, 1, 4, 0, 6, 5, 1}, active});
    return active;
  }

  int accept() {
    return server.attempt(RDMA_USER_CM_CMD_ACCEPT,
                          rdma_ucm_accept{2, {18, 0, "ho", 2, 0, 3, 1, 0, 0, 2, 1}, passive});
  }

  void confirm() { client.call(RDMA_USER_CM_CMD_ACCEPT, rdma_ucm_accept{.id = active}); }

  // Up to the sending of the RTU, with time for a retry at each step.
  void shake_hands() {
    listen();
    connect();
    run(kOneRetry);
    passive = expect(server, kConnectRequest).id;
    BOOST_REQUIRE_EQUAL(accept(), 0);
    run(kOneRetry);
    expect(client, kConnectResponse);
    confirm();
  }

  std::uint16_t space = RDMA_PS_TCP;
  Program client{first};
  Program server{second};
  Id active = 0;
  Id passive = 0;
};

BOOST_FIXTURE_TEST_SUITE(connection_manager, Fixture)

BOOST_AUTO_TEST_CASE(both_ends_agree_on_their_qps) {
  listen();
  connect();
  const Event request = expect(server, kConnectRequest);
  passive = request.id;
  BOOST_TEST(request.param.conn.private_data_len == 56);
  BOOST_TEST(request.param.conn.private_data[1] == 'i');
  BOOST_TEST(request.param.conn.responder_resources == 4);
  BOOST_REQUIRE_EQUAL(accept(), 0);
  BOOST_TEST(expect(client, kConnectResponse).param.conn.private_data[1] == 'o');

  const auto rtr = attributes(client, active, QpStage::kRtr);
  const auto rts = attributes(client, active, QpStage::kRts);
  const auto far_rtr = attributes(server, passive, QpStage::kRtr);
  const auto far_rts = attributes(server, passive, QpStage::kRts);
  BOOST_TEST((rtr.dest_qp_num == 18 && far_rtr.dest_qp_num == 17));
  BOOST_TEST((rtr.rq_psn == far_rts.sq_psn && far_rtr.rq_psn == rts.sq_psn));
  BOOST_TEST((rtr.ah_attr.dlid == 2 && far_rtr.ah_attr.dlid == 1));
  BOOST_TEST((rtr.ah_attr.sl == raw(kSl) && far_rtr.ah_attr.sl == raw(kSl)));
  BOOST_TEST(far_rtr.path_mtu == raw(Mtu::k1024));
  BOOST_TEST((rts.max_rd_atomic == 3 && far_rtr.max_dest_rd_atomic == 3));
  BOOST_TEST((rts.retry_cnt == 6 && far_rts.retry_cnt == 6));
  BOOST_TEST((rts.rnr_retry == 2 && far_rts.rnr_retry == 5));
}

BOOST_AUTO_TEST_CASE(each_message_may_be_lost) {
  to_lose = {req::kId, rep::kId, rtu::kId, dreq::kId, drep::kId};
  shake_hands();
  run(kOneRetry * 5);  // the client was slow enough to send an MRA
  expect(server, kEstablished);
  disconnect(client, active);
  run(kOneRetry);
  expect(server, kDisconnected);
  disconnect(server, passive);
  run(kOneRetry);
  expect(client, kDisconnected);
  BOOST_TEST(to_lose.empty());
  run(kAllRetries);
  expect(client, kTimeWaitExit);
  expect(server, kTimeWaitExit);
  BOOST_TEST((!client.readable && !server.readable && calendar.empty()));
}

BOOST_AUTO_TEST_CASE(data_stands_in_for_a_lost_rtu) {
  to_lose = {rtu::kId};
  shake_hands();
  const rdma_ucm_notify established{passive, 4};
  server.call(RDMA_USER_CM_CMD_NOTIFY, established);
  expect(server, kEstablished);
  BOOST_TEST(server.attempt(RDMA_USER_CM_CMD_NOTIFY, established) == EISCONN);
}

BOOST_AUTO_TEST_CASE(a_slow_listener_is_waited_for) {
  listen();
  connect();
  run(milliseconds(60'000));
  BOOST_TEST((count_sent(req::kId) == 2 && count_sent(mra::kId) == 1));
  passive = expect(server, kConnectRequest).id;
  BOOST_TEST(!server.readable);
  BOOST_REQUIRE_EQUAL(accept(), 0);
  expect(client, kConnectResponse);
}

BOOST_AUTO_TEST_CASE(a_silent_host_is_unreachable) {
  for (unsigned i = 0; i <= kMaxRetries; ++i) {
    to_lose.insert(req::kId);
  }
  connect();
  run(kAllRetries);
  expect(client, kUnreachable, -ETIMEDOUT);
}

BOOST_AUTO_TEST_CASE(disconnects_may_cross) {
  shake_hands();
  expect(server, kEstablished);
  disconnect(client, active);
  disconnect(server, passive);
  expect(client, kDisconnected);
  expect(server, kDisconnected);
  run(kOneRetry);
  BOOST_TEST((!client.readable && !server.readable && count_sent(dreq::kId) == 2));
}

BOOST_AUTO_TEST_CASE(requests_are_refused) {
  connect();
  expect(client, kRejected, 8);
  const Id listener = listen(1);
  connect();
  run();
  BOOST_TEST(destroy(server, listener) == 0U);
  BOOST_TEST(!server.readable);
  expect(client, kRejected, 28);
}

BOOST_AUTO_TEST_CASE(a_request_past_the_backlog_is_repeated_until_there_is_room) {
  listen(1);
  connect();
  connect();
  run(kOneRetry);
  BOOST_TEST((!client.readable && count_sent(rej::kId) == 0));
  expect(server, kConnectRequest);
  BOOST_TEST(!server.readable);
  run(kOneRetry);
  expect(server, kConnectRequest);
}

BOOST_AUTO_TEST_CASE(a_program_that_is_about_to_listen_gets_half_a_second) {
  create(server, space);
  connect();
  run(milliseconds(501));
  expect(client, kRejected, 8);
  connect();
  run(milliseconds(400));
  listen();
  run(milliseconds(10));
  expect(server, kConnectRequest);
}

BOOST_AUTO_TEST_CASE(a_withdrawn_request_cannot_be_accepted) {
  listen();
  connect();
  passive = expect(server, kConnectRequest).id;
  BOOST_TEST(destroy(client, active) == 2U);
  run();
  BOOST_TEST(accept() == EINVAL);
}

BOOST_AUTO_TEST_CASE(closing_disconnects_and_frees_the_port) {
  shake_hands();
  expect(server, kEstablished);
  server.opened.reset();
  expect(client, kDisconnected);
  Program next(second);
  BOOST_TEST(bind(next, create(next), ipv4(0)) == 0);
}

BOOST_AUTO_TEST_CASE(ports_are_shared_only_by_consent) {
  const Id one = create(server);
  const Id other = create(server);
  set_option(server, one, RDMA_OPTION_ID_REUSEADDR);
  BOOST_TEST(bind(server, one, ipv4(kFirstHost)) == EADDRNOTAVAIL);
  BOOST_TEST(bind(server, one, ipv4(kSecondHost)) == 0);
  BOOST_TEST(bind(server, other, ipv4(0)) == EADDRINUSE);
  set_option(server, other, RDMA_OPTION_ID_REUSEADDR);
  BOOST_TEST(bind(server, other, ipv4(0)) == 0);
  BOOST_TEST(server.attempt(RDMA_USER_CM_CMD_LISTEN, rdma_ucm_listen{one}) == EADDRINUSE);
  BOOST_TEST(bind(server, create(server, RDMA_PS_UDP), ipv4(0)) == 0);

  const sockaddr_in6 any_ipv6{AF_INET6, htons(kService)};
  const Id ipv6 = create(server);
  BOOST_TEST(bind(server, ipv6, any_ipv6) == EADDRINUSE);
  set_option(server, ipv6, RDMA_OPTION_ID_AFONLY);
  BOOST_TEST(bind(server, ipv6, any_ipv6) == 0);
}

BOOST_AUTO_TEST_CASE(a_listener_migrates_with_its_requests) {
  const Id listener = listen(0, {AF_INET6, htons(kService)});
  connect();
  run();
  Program heir(second);
  heir.other_file = server.opened.get();
  heir.call<std::uint32_t>(RDMA_USER_CM_CMD_MIGRATE_ID, rdma_ucm_migrate_id{0, listener});
  BOOST_TEST(!server.readable);
  destroy(heir, expect(heir, kConnectRequest).id);
  expect(client, kRejected, 28);
  BOOST_TEST(destroy(heir, listener) == 1U);
}

BOOST_AUTO_TEST_CASE(a_datagram_service_is_resolved) {
  space = RDMA_PS_UDP;
  connect();
  expect(client, kUnreachable, raw(SidrStatus::kUnsupported));
  to_lose = {sidr_rep::kId};
  listen();
  connect();
  passive = expect(server, kConnectRequest).id;
  BOOST_REQUIRE_EQUAL(accept(), 0);
  run(kOneRetry);
  const rdma_ucm_ud_param found = expect(client, kEstablished).param.ud;
  BOOST_TEST((found.qp_num == 18 && found.qkey == 0x0123'4567 && found.ah_attr.dlid == 2));
  BOOST_TEST(!server.readable);
}

BOOST_AUTO_TEST_CASE(a_host_joins_a_group_once) {
  space = RDMA_PS_UDP;
  const auto join = [&] {
    const rdma_ucm_join_ip_mcast command{0, 3, ipv4(0xE101'0203), create(client, space)};
    BOOST_TEST(bind(client, command.id, ipv4(kFirstHost, 0)) == 0);
    const Id member = client.call<Id>(RDMA_USER_CM_CMD_JOIN_IP_MCAST, command);
    const ib_uverbs_ah_attr group = expect(client, kMulticastJoin).param.ud.ah_attr;
    BOOST_TEST(group.dlid == raw(kMlid));
    BOOST_TEST(
        (wire::GidField{0}.get(group.grh.dgid) == Gid{0xFF12'4001'FFFF'0000, Guid{0x0101'0203}}));
    return member;
  };
  const Id member = join();
  join();
  BOOST_TEST(client.call<Id>(RDMA_USER_CM_CMD_LEAVE_MCAST, rdma_ucm_destroy_id{0, member}) == 1U);
  BOOST_TEST((joins == 1 && leaves == 0));
  client.opened.reset();
  BOOST_TEST(leaves == 1);
}

BOOST_AUTO_TEST_CASE(bad_commands_fail) {
  const Id id = resolve();
  BOOST_TEST(client.attempt(RDMA_USER_CM_CMD_GET_EVENT, rdma_ucm_get_event{}) == ENOSPC);
  BOOST_TEST(client.attempt(RDMA_USER_CM_CMD_CONNECT, id) == EINVAL);
  BOOST_TEST(client.attempt(99, id) == EINVAL);
  BOOST_TEST(client.attempt(RDMA_USER_CM_CMD_DISCONNECT, id) == EINVAL);
  BOOST_TEST(client.attempt(RDMA_USER_CM_CMD_DISCONNECT, id + 1) == ENOENT);
  rdma_ucm_connect command{{.private_data_len = 57, .valid = 1}, id};
  BOOST_TEST(client.attempt(RDMA_USER_CM_CMD_CONNECT, command) == EINVAL);
  command.conn_param.private_data_len = 56;
  BOOST_TEST(client.attempt(RDMA_USER_CM_CMD_CONNECT, command) == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace verbena::driver::cm
