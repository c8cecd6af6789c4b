#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "host/text/checks.hpp"
#include "support/mock_job_hosts.hpp"
#include "verbena/cosim/formats/schedule_reader.hpp"
#include "verbena/host/text/input_cache.hpp"
#include "verbena/host/workload/message_matcher.hpp"

using namespace verbena;

namespace {

constexpr std::size_t kHosts = 4;

// When each rank was done, in nanoseconds, or what it waits for.
std::string run(TextStream file, Warnings& warnings, std::optional<Picoseconds> unit = {}) {
  const auto schedule = formats::read_schedule(std::move(file), kHosts, unit, warnings);
  const auto program = schedule->make_program();
  std::vector<std::string> ranks;
  for (const auto& done : test::MockJobHosts(*program, schedule->rank_count()).run()) {
    ranks.push_back(done ? std::to_string(done->count / 1000) : "");
  }
  for (const traffic::JobProgram::Wait& wait : program->waits()) {
    ranks[raw(wait.rank)] += wait.what;
  }
  std::string all;
  for (const std::string& rank : ranks) {
    all += (all.empty() ? "" : "; ") + rank;
  }
  return all;
}

std::string run(const std::string& text, std::optional<Picoseconds> unit = {}) {
  Warnings warnings;
  std::string outcome = run({"s", text}, warnings, unit);
  BOOST_TEST(warnings.empty());
  return outcome;
}

std::string goal(const std::vector<std::string>& ranks) {
  std::string text = "num_ranks " + std::to_string(ranks.size()) + '\n';
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    text += "rank " + std::to_string(rank) + " {\n" + ranks[rank] + "\n}\n";
  }
  return text;
}

std::string matrix(int connections, const std::string& lines) {
  return "Nodes 3\nConnections " + std::to_string(connections) + '\n' + lines;
}

void check_refusal(const std::string& text, int line, const std::string& cause) {
  test::check_error([&] { run(text); }, "s:" + std::to_string(line), cause);
}

}  // namespace

BOOST_AUTO_TEST_CASE(requires_waits_for_the_end_and_irequires_for_the_start) {
  const std::string both = "a: calc 5000\nb: send 40b to 1\n";
  BOOST_TEST(run(goal({both + "b requires a", "recv 40b from 0"})) == "5040; 5140");
  BOOST_TEST(run(goal({both + "b irequires a", "recv 40b from 0"})) == "5000; 140");
  BOOST_TEST(run(goal({"calc 900\n" + both + "b irequires a", "recv 40b from 0"})) == "5900; 1040");
  BOOST_TEST(run(goal({"b requires a\na: send 0b to 0\nb: recv 0b from 0", ""})) == "100; 0");
}

BOOST_AUTO_TEST_CASE(calcs_of_one_cpu_take_turns) {
  BOOST_TEST(run(goal({"calc 10\ncalc 20 cpu 0\ncalc 25 cpu 1",
                       "calc 7 cpu 300\ncalc 8 cpu 44"})) == "30; 8");
  BOOST_TEST(run(goal({"calc 1\na: calc 20\ncalc 300\nb: calc 4000 cpu 1\nb requires a"})) ==
             "4021");
}

BOOST_AUTO_TEST_CASE(receives_match_by_source_and_tag) {
  const std::string sender = "send 10b to 1 tag 007\nsend 1000b to 1 tag 8";
  const auto then_calc = [](const std::string& receives) {
    return receives + "\nc: calc 5000\nc requires a";
  };
  BOOST_TEST(run(goal({sender, then_calc("a: recv 1b from 0 tag 8\nrecv 1b from 0 tag 7")})) ==
             "1010; 6110");
  BOOST_TEST(run(goal({sender, then_calc("a: recv 1b from -1 tag -1\nrecv 1b from 0 tag -1")})) ==
             "1010; 5110");
  BOOST_TEST(run(goal({sender,
                       "c: calc 9000\na: recv 1b from 0 tag 8\nb: recv 1b from -1 tag 7\n"
                       "a requires c\nb requires a"})) == "1010; 9000");
}

// The reference searches two lists, as the MPI standard describes it.
BOOST_AUTO_TEST_CASE(the_matcher_agrees_with_a_linear_search) {
  using Envelope = traffic::MessageMatcher::Envelope;
  const auto fits = [](Envelope pattern, Envelope message) {
    return (pattern.source == traffic::kAnySource || pattern.source == message.source) &&
           (pattern.tag == traffic::kAnyTag || pattern.tag == message.tag);
  };
  std::mt19937 random(1);
  const auto below = [&](std::uint32_t end) { return static_cast<std::uint32_t>(random() % end); };
  traffic::MessageMatcher matcher(true);
  std::vector<std::pair<Envelope, traffic::Token>> posted;
  std::vector<Envelope> unexpected;
  for (std::uint64_t step = 0; step < 5000; ++step) {
    if (below(2) == 0) {
      const Envelope pattern{traffic::Rank{below(4) - 1}, traffic::MessageTag{below(4) - 1}};
      const auto found = std::ranges::find_if(unexpected, [&](auto m) { return fits(pattern, m); });
      BOOST_REQUIRE(matcher.post(pattern, traffic::Token{step}) == (found != unexpected.end()));
      if (found == unexpected.end()) {
        posted.emplace_back(pattern, traffic::Token{step});
      } else {
        unexpected.erase(found);
      }
      continue;
    }
    const Envelope message{traffic::Rank{below(3)}, traffic::MessageTag{below(3)}};
    const auto found = std::ranges::find_if(posted, [&](auto p) { return fits(p.first, message); });
    if (found == posted.end()) {
      BOOST_REQUIRE(!matcher.arrive(message));
      unexpected.push_back(message);
    } else {
      BOOST_REQUIRE(matcher.arrive(message) == found->second);
      posted.erase(found);
    }
  }
  BOOST_TEST(matcher.unexpected_count() == unexpected.size());
}

BOOST_AUTO_TEST_CASE(a_stalled_schedule_says_what_its_ranks_wait_for) {
  BOOST_TEST(run(goal({"a: recv 1b from 1 tag 3\nb: send 1b to 1\nb requires a",
                       "recv 1b from -1 tag -1\nrecv 1b from 0"})) ==
             "a message from rank 1 with tag 3; a message from any rank with any tag and 1 more");
  // These tags are equal in their lower 32 bits.
  BOOST_TEST(run(goal({"send 1b to 1 tag 4294967297", "recv 1b from 0 tag 8589934593"})) ==
             "1; a message from rank 0 with tag 8589934593 (it holds 1 that no receive has "
             "matched, the first from rank 0 with tag 4294967297)");
  BOOST_TEST(run(matrix(2,
                        "0->1 start 0 size 5 send_done_trigger 7\n1->2 trigger 7 size 5\n"
                        "trigger id 7 barrier count 2")) ==
             "205; trigger 7 to start its message to rank 2 (fired 1 of 2 times); a message from "
             "rank 1");
}

BOOST_AUTO_TEST_CASE(what_has_no_effect_gets_one_warning) {
  const auto check = [](const std::string& text, const char* place, const char* cause) {
    Warnings warnings;
    run({"s", text}, warnings);
    test::check_one_warning(warnings, place, cause);
  };
  check(goal({"send 1b to 1\nsend 1b to 1", "recv 1b from 0"}), "s:6", "only 1 of the 2 sends");
  check(goal({"send 1b to 0 nic 1\nrecv 1b from 0 nic 1"}), "s:3", "one adapter");
  check(matrix(2, "0->1 start 0 size 1 prio 1\n0->1 start 0 size 1 prio 2"), "s:3", "SL");
}

BOOST_AUTO_TEST_CASE(schedules_as_users_save_them) {
  BOOST_TEST(run("\xEF\xBB\xBF/* two\r\nranks */ NUM_RANKS\t2\r\n\r\n# note\r\nRank 1\r\n{\r\n"
                 "  RECV 40 B FROM 0 CPU 1 TAG 7 // late\r\n}\r\n"
                 "rank 0{ a : calc 50\r\nb:send 40b /* c */ to 1 tag 7\r\nb Requires a }") ==
             "90; 190");
  BOOST_TEST(run("# note\r\nconnections 1\r\nNODES  2\r\nFailures 0\r\n\r\n"
                 " 0 -> 1\tSIZE 40 Start 0.0 # note\r\n") == "240; 140");
}

BOOST_AUTO_TEST_CASE(bad_goal_schedules) {
  check_refusal(goal({"a: calc 1\na requires b"}), 4, "no operation with the label \"b\"");
  check_refusal(goal({"a: calc 1", "b: calc 1\nb requires a"}), 7, "rank 1 has no operation");
  check_refusal(goal({"a: calc 1\na: calc 2\nb: calc 3\nb requires a"}), 6, "more than one");
  check_refusal(
      goal({"a: calc 1\nb: calc 1\nc: calc 1\na requires b\nb irequires a\nc requires b"}), 7,
      R"(cycle: "b" waits for "a", which waits for "b")");
  check_refusal(goal({"a: calc 1\na requires a"}), 4, "cycle");
  check_refusal(goal({"send 1b to 1"}), 3, "rank 1 is out of range");
  check_refusal(goal({"send 1b to 0 tag -1"}), 3, "only a recv");
  check_refusal(goal({"send 1 to 0"}), 3, "expected \"b\"");
  check_refusal(goal({"send 1b from 0"}), 3, "expected \"to\"");
  check_refusal(goal({"send 1099511627777b to 0"}), 3, "a size is at most 1099511627776");
  check_refusal(goal({"calc 1.5"}), 3, "whole number");
  check_refusal(goal({"calc 1 us"}), 3, "the end of the line");
  check_refusal(goal({"a: wait 1"}), 3, "not \"wait\"");
  check_refusal(goal({"/* calc 1"}), 3, "no */");
  check_refusal("num_ranks 5", 1, "5 ranks, but its job has only 4 hosts");
  check_refusal("num_ranks 2\nrank 0 {\n}", 1, "rank 1 is missing");
  check_refusal("num_ranks 1\nrank 0 {\ncalc 1", 3, "cut short");
  check_refusal("num_ranks 2\nrank 0 {}\nrank 0 {}", 3, "already on line 2");
  check_refusal("\n[flow.a]", 2, "begins a GOAL schedule");
}

BOOST_AUTO_TEST_CASE(triggers_start_connections) {
  const std::string rest = "1->2 trigger 1 size 10\n2->0 trigger 1 size 20\ntrigger id 1 ";
  const std::string first = "0->1 start 0 size 1000 send_done_trigger 1\n";
  const std::string second = "0->1 start 0 size 3000 recv_done_trigger 1\n";
  // They fire it at 1200 and 4100 ns.
  BOOST_TEST(run(matrix(3, first + rest + "oneshot")) == "1320; 1410; 1420");
  BOOST_TEST(run(matrix(4, first + second + rest + "oneshot")) == "4200; 4100; 1420");
  BOOST_TEST(run(matrix(4, first + second + rest + "multishot")) == "4220; 4100; 4320");
  BOOST_TEST(run(matrix(4, first + second + rest + "barrier count 2")) == "4220; 4310; 4320");
}

BOOST_AUTO_TEST_CASE(a_start_needs_its_unit) {
  BOOST_TEST(run(matrix(1, "0->1 start 2.5 size 10"), microseconds(1)) == "2710; 2610; 0");
  BOOST_TEST(run(matrix(1, "0->1 start 2.5e6 size 10"), Picoseconds{1}) == "2710; 2610; 0");
  check_refusal(matrix(1, "0->1 start 2.5 size 10"), 3, "start_unit");
}

BOOST_AUTO_TEST_CASE(bad_matrices) {
  check_refusal(matrix(2, "0->1 start 0 size 1"), 2, "promises 2 connections, but the file has 1");
  check_refusal(matrix(0, "Triggers 1"), 3, "promises 1 triggers");
  check_refusal(matrix(100'000'001, ""), 2, "at most 100000000");
  check_refusal(matrix(1, "0->3 start 0 size 1"), 3, "rank 3 is out of range");
  check_refusal(matrix(1, "0->1 size 1"), 3, "either a start or a trigger");
  check_refusal(matrix(1, "0->1 start 0"), 3, "a size above 0");
  check_refusal(matrix(1, "0->1 start nan size 1"), 3, "a start time");
  check_refusal(matrix(1, "0->1 start 0 size 2MB"), 3, "not \"MB\"");
  check_refusal(matrix(1, "0->1 trigger 9 size 1"), 3, "trigger 9 is unknown");
  check_refusal(matrix(0, "trigger id 1 barrier"), 3, "count");
  check_refusal(matrix(0, "trigger id 1"), 3, "oneshot");
  check_refusal(matrix(0, "trigger id 1 oneshot\ntrigger id 1 oneshot"), 4, "already on line 3");
  check_refusal(matrix(0, "Failures 1\nfailure switch_type AGG switch_id 0 link_id 0"), 4,
                "[fault]");
  check_refusal("Nodes 128", 1, "128 ranks");
  check_refusal("Nodes 2\n0->1 start 0 size 1", 2, "Connections N");
}

BOOST_AUTO_TEST_CASE(a_long_file_keeps_its_lines_and_labels) {
  for (const char* ending : {"\n", "\r\n", "\r"}) {
    std::string text = std::string("num_ranks 1 rank 0 { l0: calc 1") + ending;
    for (int step = 1; step < 5000; ++step) {
      const std::string label = 'l' + std::to_string(step);
      text += label + ": calc 1 cpu " + std::to_string(step) + ending;
      text += label + " requires l" + std::to_string(step - 1) + ending;
    }
    BOOST_TEST(run(text + '}') == "5000");
    check_refusal(text + "l0 requires l4999 }", 10'000, "and so on back to \"l0\"");
  }
  check_refusal("num_ranks 1\n" + std::string(70'000, 'x'), 2, "limit of 64 KiB");
}

BOOST_FIXTURE_TEST_CASE(a_recording_keeps_its_schedule, test::InScratchFolder) {
  const std::string text = goal({std::string(100'000, '\n') + "calc 7"});
  write("a.goal", text);
  FileCopies copies;
  Warnings warnings;
  for (const InputCache::Use use : {InputCache::Use::kFill, InputCache::Use::kServe}) {
    const InputCache cache(copies, use);
    BOOST_TEST(run(TextStream("a.goal", Origin{"job", 3}), warnings) == "7");
    std::filesystem::remove("a.goal");
  }
  BOOST_TEST((copies.at("a.goal") == text));

  const auto open = [] { const TextStream file("a.goal", Origin{"job", 3}); };
  test::check_error(open, "job:3", "a.goal: cannot be read");
  write("a.goal", "");
  std::filesystem::resize_file("a.goal", TextStream::kMaxBytes + 1);
  test::check_error(open, "job:3", "limit of 4 GiB");
}
