#include "verbena/cosim/replay/replay.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "verbena/cosim/bridge/subnet_up.hpp"
#include "verbena/cosim/control/control.hpp"
#include "verbena/cosim/replay/entry_queue.hpp"
#include "verbena/cosim/replay/recorded_outputs.hpp"
#include "verbena/cosim/replay/version_1.hpp"
#include "verbena/cosim/report/wording.hpp"

namespace verbena::recording {
namespace {

using End = ReplayOutcome::End;
using live::ClientId;

// How much later than recorded something may come before it counts as missing.
constexpr Picoseconds kPatience = milliseconds(20);

ClientId id_of(Client client) {
  return std::to_string(raw(client));
}

// Plays the programs' part. Like them it waits for what they had seen before it gives their next
// input, so slower firmware delays the rest of the recording and still gets the same questions.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): it is final
class Replay final : private live::ProgramIo {
 public:
  Replay(platform::Session& session, Reader& reader, const Entry& start,
         const ReplayOptions& options)
      : session_(session),
        options_(options),
        name_(reader.name()),
        folder_(start.body),
        queue_(reader),
        delay_(session.now() - start.time) {
    if (reader.version() == 1) {
      version_1_.emplace();
    }
    if (delay_ != Picoseconds{} && !session.has_failed()) {
      timing_differs({}, "the fabric being ready for programs", start.time);
    }
    if (ethernet_ != nullptr) {
      ethernet_->set_far_end([this](wire::ConstBytes frame) { check(frame_out(frame)); });
    }
  }
  ~Replay() {
    over_ = true;
    if (ethernet_ != nullptr) {
      ethernet_->set_far_end({});
    }
  }

  ReplayOutcome run();

 private:
  class Memory;

  void send(const ClientId& client, const bridge::Message& message) override;
  std::shared_ptr<live::ClientMemory> memory_of(const ClientId& client) override;
  std::filesystem::path folder_of(const live::Machine& machine) const override {
    return folder_ / machine.folder();
  }
  void update_sysfs(const live::Machine& /*machine*/,
                    const bridge::SysfsFiles& /*files*/) override {}
  void attached(const ClientId& client, const driver::Driver& device) override;

  bool run_to(Picoseconds time);
  void run_past_cut();
  void give_input();
  void apply(const Entry& input);
  void pass_on(const Entry& input);
  void skip_reply(Client client, bridge::CallId call);
  void await_output();
  std::optional<Entry> check(const Entry& happened);
  void timing_differs(Client client, const std::string& what, Picoseconds recorded);
  void diverge(Client client, const std::string& recorded, const std::string& happened,
               const std::string& difference = {});
  void finish(End end);
  std::string place(Client client);
  std::string words_for(const Entry& output) const {
    return describe(output, session_.platform().topology(),
                    programs_.host_of(id_of(output.client)));
  }
  sim::Calendar& calendar() { return session_.platform().calendar(); }

  platform::Session& session_;
  ReplayOptions options_;
  std::string name_;
  std::filesystem::path folder_;
  EntryQueue queue_;
  std::optional<Version1Calls> version_1_;
  Picoseconds delay_;  // of the replay behind the recording
  ReplayOutcome outcome_;
  bool over_ = false;
  bool subnet_up_ = false;
  std::uint64_t outputs_met_ = 0;
  std::map<ClientId, Client> clients_;
  offload::EthernetUplink* ethernet_ = session_.platform().ethernet();
  formats::NodeNames names_{session_.platform().topology()};
  live::PauseState pause_state_{session_};  // for a recorded `ctl pause`; a replay does not obey it
  live::Programs programs_{*this, session_.hosts(), session_.platform().topology(), names_};
  live::Control control_{{session_, names_, pause_state_, programs_, folder_.filename()}};
};

// It may outlast the replay, but by then it is closed.
class Replay::Memory final : public live::ClientMemory {
 public:
  Memory(Replay& replay, Client client) : replay_(&replay), client_(client) {}

  bool read(std::uint64_t address, wire::Bytes data) override {
    const std::optional<Entry> recorded = check(dma_read(client_, address, data.size()));
    if (!recorded || recorded->failed || dma_data(*recorded).size() != data.size()) {
      return false;
    }
    dma_data(*recorded).copy(reinterpret_cast<char*>(data.data()), data.size());
    return true;
  }
  bool write(std::uint64_t address, wire::ConstBytes data, Purpose /*purpose*/) override {
    const std::optional<Entry> recorded = check(dma_write(client_, address, data));
    return recorded && !recorded->failed;
  }
  void close() override { replay_ = nullptr; }

 private:
  std::optional<Entry> check(const Entry& happened) {
    return replay_ != nullptr ? replay_->check(happened) : std::nullopt;
  }

  Replay* replay_;
  Client client_;
};

void Replay::send(const ClientId& client, const bridge::Message& message) {
  if (const auto known = clients_.find(client); known != clients_.end()) {
    if (const std::optional<Entry> entry = sent(known->second, message)) {
      check(*entry);
    }
  }
}

std::shared_ptr<live::ClientMemory> Replay::memory_of(const ClientId& client) {
  return std::make_shared<Memory>(*this, clients_.at(client));
}

void Replay::attached(const ClientId& client, const driver::Driver& device) {
  if (const auto known = clients_.find(client); known != clients_.end()) {
    check(sysfs_seen(known->second, device));
  }
}

ReplayOutcome Replay::run() {
  while (!over_) {
    const Entry* next = queue_.front();
    if (session_.has_failed()) {
      finish(End::kFailed);
    } else if (next == nullptr) {
      run_past_cut();
    } else if (is_output(next->kind)) {
      await_output();
    } else {
      give_input();
    }
  }
  outcome_.entries = queue_.taken();
  if (outcome_.end == End::kCutShort) {
    outcome_.damage = queue_.damage();
  }
  return outcome_;
}

// False if the replay ended on the way.
bool Replay::run_to(Picoseconds time) {
  if (const Picoseconds limit = std::min(time, options_.until); limit >= session_.now()) {
    session_.run_until(limit);
  }
  if (session_.has_failed()) {
    finish(End::kFailed);
  } else if (time > options_.until) {
    finish(End::kUntil);
  }
  return !over_;
}

// Only if asked to: what crashed a simulator comes after the last thing that it wrote.
void Replay::run_past_cut() {
  const Picoseconds last = session_.now();
  if (options_.until != kNever && !queue_.damage()) {
    run_to(std::min(options_.until, kLatestEntry));
  }
  finish(End::kCutShort);
  if (outcome_.end == End::kCutShort && session_.now() > last) {
    outcome_.end = End::kPastCut;
  }
}

void Replay::give_input() {
  const Entry& input = *queue_.front();
  const Picoseconds now = session_.now();
  delay_ = std::max(delay_, now - input.time);
  const Picoseconds time = input.time + delay_;
  const bool must_run = time > now || time > options_.until ||
                        (!input.events_due && calendar().next_event_time() <= now);
  if (!must_run || run_to(time)) {
    apply(queue_.take(queue_.front()));
  }
}

void Replay::apply(const Entry& input) {
  using enum EntryKind;
  const bool builtin = session_.platform().scenario().manager.kind == formats::Manager::kBuiltin;
  if (input.kind == kMessage) {
    pass_on(input);
  } else if (input.kind == kClientLeft) {
    clients_.erase(id_of(input.client));
    programs_.remove(id_of(input.client));
  } else if (input.kind == kSubnetUp && !builtin && !std::exchange(subnet_up_, true)) {
    live::declare_subnet_up(session_, input.body);
  } else if (input.kind == kTrafficStart && !session_.traffic_started()) {
    session_.start_traffic(kNever);
  } else if (input.kind == kFrameIn && ethernet_ != nullptr) {
    ethernet_->frame_arriving(
        {reinterpret_cast<const std::uint8_t*>(input.body.data()), input.body.size()});
  } else if (input.kind == kEnd) {
    // Flows are seen by no program, and only at the same pace do they send as much.
    if (const std::string totals = end_of_run(session_.totals());
        totals != input.body && outcome_.timing.empty()) {
      const auto printable = [](std::string totals_text) {
        std::erase_if(totals_text, [](char c) { return c < ' ' || c > '~'; });
        return "the data packets' totals: " + totals_text.substr(0, 200);
      };
      diverge({}, printable(input.body), printable(totals));
    }
    finish(End::kWhole);
  } else if (input.kind != kTimePassed) {
    throw InputError({name_}, "is damaged: an entry is out of place");
  }
}

void Replay::pass_on(const Entry& input) {
  const ClientId client = id_of(input.client);
  clients_.try_emplace(client, input.client);
  try {
    bridge::Message message = bridge::decode(input.body);
    if (message.kind == bridge::Kind::kControl) {
      control_.repeat(message);
    } else if (version_1_ && version_1_->is_to_be_skipped(input.client, message)) {
      skip_reply(input.client, message.call);
    } else {
      programs_.handle(client, message);
    }
  } catch (const bridge::BridgeError& refusal) {
    // The server ended that client at once.
    const Entry* left = queue_.find(
        [&](const Entry& entry) { return entry.client == input.client && !is_output(entry.kind); });
    if (left != nullptr && left->kind != EntryKind::kClientLeft) {
      diverge(input.client, "a message that the driver took",
              std::string("its refusal: ") + refusal.what());
    }
  }
}

void Replay::skip_reply(Client client, bridge::CallId call) {
  const Entry any_reply{.kind = EntryKind::kSent,
                        .client = client,
                        .body = bridge::encode({{.kind = bridge::Kind::kReply, .call = call}})};
  if (const Entry* reply =
          queue_.find([&](const Entry& entry) { return correspond(entry, any_reply); })) {
    queue_.take(reply);
  }
}

void Replay::await_output() {
  const Picoseconds due = std::max(queue_.front()->time + delay_, session_.now());
  const std::uint64_t met = outputs_met_;
  for (Picoseconds time = due; run_to(time) && outputs_met_ == met;) {
    time = session_.platform().next_activity_time();
    if (time > due + kPatience) {
      const Entry* awaited = queue_.front();
      return diverge(awaited->client,
                     fmt::format("{}, at {}", words_for(*awaited), exact_time(awaited->time)),
                     "nothing of the kind within " + report::readable(kPatience));
    }
  }
}

// Returns its entry in the recording.
std::optional<Entry> Replay::check(const Entry& happened) {
  if (over_) {
    return std::nullopt;
  }
  const Entry* match = queue_.find([&](const Entry& entry) { return correspond(entry, happened); });
  if (match != nullptr && agree(*match, happened)) {
    if (match->time != session_.now() && outcome_.timing.empty()) {
      timing_differs(happened.client, words_for(happened), match->time);
    }
    outputs_met_ += match == queue_.front() ? 1 : 0;
    return queue_.take(match);
  }
  if (match == nullptr && queue_.is_cut() &&
      (queue_.front() == nullptr || !outcome_.timing.empty())) {
    // It may have been in the part that is lost.
    if (queue_.front() == nullptr) {
      finish(End::kCutShort);
    }
    return std::nullopt;
  }
  if (match == nullptr) {
    match = queue_.find([&](const Entry& entry) {
      return is_output(entry.kind) && entry.client == happened.client;
    });
  }
  if (match == nullptr) {
    diverge(happened.client, "nothing more for that program", words_for(happened));
  } else {
    diverge(happened.client, fmt::format("{}, at {}", words_for(*match), exact_time(match->time)),
            words_for(happened), first_difference(*match, happened));
  }
  return std::nullopt;
}

std::string Replay::place(Client client) {
  const std::optional<formats::NodeIndex> host = programs_.host_of(id_of(client));
  return "at " + exact_time(session_.now()) +
         (host ? ", for a program on " + session_.platform().topology()[*host].name : "");
}

void Replay::timing_differs(Client client, const std::string& what, Picoseconds recorded) {
  const Picoseconds late = session_.now() - recorded;
  const std::string text = fmt::format("{}\n  {} came {} {} than recorded", place(client), what,
                                       report::readable({std::abs(late.count)}),
                                       late > Picoseconds{} ? "later" : "earlier");
  (options_.exact ? outcome_.divergence : outcome_.timing) = text;
  if (options_.exact) {
    finish(End::kDiverged);
  }
}

void Replay::diverge(Client client, const std::string& recorded, const std::string& happened,
                     const std::string& difference) {
  if (!over_) {
    outcome_.divergence =
        fmt::format("{}\n  recorded: {}\n  replayed: {}{}", place(client), recorded, happened,
                    difference.empty() ? "" : "\n  " + difference);
    finish(End::kDiverged);
  }
}

void Replay::finish(End end) {
  if (!std::exchange(over_, true)) {
    outcome_.end = end;
    calendar().stop();
  }
}

}  // namespace

ReplayOutcome replay(platform::Session& session, Reader& reader, const Entry& start,
                     const ReplayOptions& options, const std::function<void()>& at_end) {
  Replay player(session, reader, start, options);
  ReplayOutcome outcome = player.run();
  at_end();
  return outcome;
}

std::string end_of_run(const report::Totals& totals) {
  return fmt::format("{} sent, {} copied, {} delivered, {} dropped", totals.sent, totals.copied,
                     totals.delivered, totals.dropped);
}

std::string exact_time(Picoseconds time) {
  constexpr std::int64_t kPerMillisecond = 1'000'000;
  const std::int64_t count = time.count / nanoseconds(1).count;
  return fmt::format("{}.{:06} ms", count / kPerMillisecond, count % kPerMillisecond);
}

}  // namespace verbena::recording
