#include "verbena/host/sm/subnet_manager.hpp"

#include <algorithm>
#include <deque>
#include <stdexcept>
#include <utility>

#include "verbena/host/sm/multicast_update.hpp"
#include "verbena/host/sm/sa/administrator.hpp"
#include "verbena/host/sm/sa/reporter.hpp"
#include "verbena/host/sm/sa/table_read.hpp"
#include "verbena/host/sm/smp_queue.hpp"
#include "verbena/host/sm/sweep.hpp"
#include "verbena/host/sm/watch.hpp"

namespace verbena::sm {
namespace {

namespace mad = wire::mad;
using wire::MadStatus;
using wire::Method;

// Requests that wait for a sweep or for the switches. It is enough for every port of a subnet.
constexpr std::size_t kMaxWaiting = 65'536;

// Queries that wait for their turn to read tables from the ports.
constexpr std::size_t kMaxTableQueries = 256;

// The modifier of the SMInfo Set by which a master resigns.
constexpr std::uint32_t kHandover = 1;

bool changes_groups(const Query& query) {
  return mad::kAttribute.get(query.mad) == wire::sa::member_record::kId &&
         (query.method() == Method::kSet || query.method() == Method::kDelete);
}

}  // namespace

// Runs one job at a time on the SMP queue, and answers what others ask meanwhile.
class SubnetManager::State {
 public:
  State(MadPort& port, Options options) : port_(port), options_(std::move(options)), queue_(port) {}

  void receive(wire::ConstBytes bytes, const wire::MadAddress& from) {
    if (bytes.size() < mad::kHeaderBytes) {
      return;
    }
    wire::Mad packet{};
    std::copy_n(bytes.begin(), std::min(bytes.size(), packet.size()), packet.begin());
    const wire::MadClass mad_class = mad::kClass.get(packet);
    const Method method = mad::kMethod.get(packet);
    if (wire::is_subnet_management(mad_class) && bytes.size() >= packet.size()) {
      receive_smp(packet, from);
    } else if (mad_class == wire::MadClass::kCongestion) {
      queue_.receive(packet);
    } else if (mad_class == wire::MadClass::kSubnetAdministration &&
               method == wire::sa::kReportResponse) {
      reporter_.take_response(packet);
    } else if (mad_class == wire::MadClass::kSubnetAdministration && !wire::is_response(method) &&
               method != Method::kSend && method != Method::kTrap) {
      if (bytes.size() < wire::sa::kDataOffset) {
        port_.send(refuse({packet}, wire::sa::kInvalidRequest), from);
      } else if (const Query query{packet, from.lid}; !query.has_wrong_key()) {
        serve(query, from);
      }
    }
    advance();
  }

  void wake() {
    queue_.wake();
    reporter_.repeat_overdue();
    advance();
  }

  // Starts what is due. It runs outside the queue's callbacks, because it destroys their makers.
  void advance() {
    while (job_ == Job::kNone) {
      if (!ungranted_.empty() && !sweep_first_) {
        update_multicast();
      } else if (sweep_due) {
        start_sweep();
      } else if (port_.now() >= next_check_) {
        check();
      } else if (!table_queries_.empty()) {
        read_tables();
      } else {
        break;
      }
    }
    set_alarm();
  }

  void keep_watch() {
    watching_ = true;
    schedule_check();
  }

  void own_port_is(PortState state) {
    if (std::exchange(own_port_state_, state) != state && state == PortState::kInit &&
        !is_standby()) {
      sweep_due = true;
      advance();
    }
  }

  bool sweeping() const { return sweep_due || job_ == Job::kSweep; }

  Mastership mastership;
  SweepReport report;
  std::function<void(const SweepReport&)> observer;
  bool sweep_due = false;

 private:
  enum class Job : std::uint8_t { kNone, kSweep, kCheck, kMulticastUpdate, kTableRead };

  struct Request {
    Query query;
    wire::MadAddress from;
  };

  struct Response {
    std::vector<std::uint8_t> bytes;
    wire::MadAddress to;
  };

  bool is_standby() const { return mastership.self.state == ManagerState::kStandby; }

  const SmInfo& self() {
    mastership.self.activity = static_cast<std::uint32_t>(queue_.sent() + requests_served_);
    return mastership.self;
  }

  void receive_smp(wire::Mad& smp, const wire::MadAddress& from) {
    const Method method = mad::kMethod.get(smp);
    if (method == Method::kGetResponse) {
      queue_.receive(smp);
    } else if (method == Method::kTrap) {
      take_trap(smp, from);
    } else if (method == Method::kGet || method == Method::kSet) {
      answer_smp(smp, from);
    }
  }

  void take_trap(wire::Mad& trap, const wire::MadAddress& from) {
    namespace notice = wire::notice;
    const notice::Trap number = notice::kTrap.get(wire::smp::data(trap));
    if (!is_standby() && mad::kAttribute.get(trap) == notice::kId &&
        notice::kIsGeneric.get(wire::smp::data(trap)) &&
        (number == notice::Trap::kLinkStateChanged || number == notice::Trap::kLocalChanges)) {
      sweep_due = true;
    }
    if (mastership.configuration && mad::kAttribute.get(trap) == notice::kId) {
      reporter_.forward_trap(*mastership.configuration, trap);
    }
    mad::kMethod.set(trap, Method::kTrapRepress);
    port_.send(trap, from);
  }

  void answer_smp(wire::Mad& smp, const wire::MadAddress& from) {
    ++requests_served_;
    const bool is_set = mad::kMethod.get(smp) == Method::kSet;
    MadStatus status = MadStatus::kOk;
    if (mad::kBaseVersion.get(smp) != 1 || mad::kClassVersion.get(smp) != 1) {
      status = MadStatus::kBadVersion;
    } else if (mad::kAttribute.get(smp) != wire::sm_info::kId) {
      status = MadStatus::kUnsupportedAttribute;
    } else if (is_set && mad::kModifier.get(smp) != kHandover) {
      status = MadStatus::kInvalidValue;
    } else {
      sweep_due |= is_set;
      std::ranges::copy(self().encode(), wire::smp::data(smp).begin());
    }
    mad::kMethod.set(smp, Method::kGetResponse);
    mad::kStatus.set(smp, status);
    wire::smp::kReturning.set(smp, mad::kClass.get(smp) == wire::MadClass::kDirectedRoute);
    port_.send(smp, from);
  }

  // A port may join as soon as it is Active, which is before the sweep that finds it has ended.
  void serve(const Query& query, const wire::MadAddress& from) {
    const Configuration* configuration = mastership.configuration.get();
    const bool must_wait =
        job_ == Job::kSweep && (configuration == nullptr || changes_groups(query));
    const bool has_room = deferred_.size() + ungranted_.size() < kMaxWaiting;
    if (must_wait && has_room) {
      deferred_.push_back({query, from});
    } else if (configuration == nullptr || (changes_groups(query) && !has_room)) {
      port_.send(refuse(query, MadStatus::kBusy), from);
    } else if (TableRead::answers(query)) {
      queue_table_query(query, from);
    } else {
      ++requests_served_;
      std::vector<std::uint8_t> response =
          administer({*configuration, self(), mastership.groups, services_, subscriptions_}, query,
                     from, port_.now());
      reporter_.report_groups(*configuration, mastership.groups.take_events());
      if (changes_groups(query) && mad::kStatus.get(response) == MadStatus::kOk) {
        ungranted_.push_back({std::move(response), from});
      } else {
        port_.send(response, from);
      }
    }
  }

  // A long read outlasts its sender's timeout, so a repeat of a waiting query is dropped.
  void queue_table_query(const Query& query, const wire::MadAddress& from) {
    const auto is_same = [&query](const Request& waiting) {
      return waiting.query.requester == query.requester && waiting.query.mad == query.mad;
    };
    if (table_queries_.size() >= kMaxTableQueries) {
      port_.send(refuse(query, MadStatus::kBusy), from);
    } else if (std::ranges::none_of(table_queries_, is_same)) {
      ++requests_served_;
      table_queries_.push_back({query, from});
    }
  }

  void read_tables() {
    const auto finish = [this](const std::vector<std::uint8_t>& response) {
      port_.send(response, table_queries_.front().from);
      table_queries_.pop_front();
      job_ = Job::kNone;
    };
    const Query& query = table_queries_.front().query;
    if (!mastership.configuration) {
      return finish(refuse(query, MadStatus::kBusy));
    }
    job_ = Job::kTableRead;
    table_read_ = std::make_unique<TableRead>(queue_, *mastership.configuration, query);
    table_read_->start(finish);
  }

  void start_sweep() {
    job_ = Job::kSweep;
    sweep_due = false;
    sweep_first_ = false;
    multicast_.reset();
    if (is_standby()) {
      mastership.self.state = ManagerState::kDiscovering;
    }
    if (mastership.configuration) {
      reporter_.sweep_starts(*mastership.configuration);
    }
    sweep_ = std::make_unique<Sweep>(queue_, options_, mastership);
    sweep_->start([this](SweepReport result) { end_sweep(std::move(result)); });
  }

  void end_sweep(SweepReport result) {
    report = std::move(result);
    job_ = Job::kNone;
    if (report.failure || report.master) {
      ungranted_.clear();  // never programmed; their senders ask again
    }
    if (mastership.configuration) {
      reporter_.sweep_ended(*mastership.configuration);
      reporter_.report_groups(*mastership.configuration, mastership.groups.take_events());
    }
    for (const Request& request : std::exchange(deferred_, {})) {
      serve(request.query, request.from);
    }
    schedule_check();
    if (observer) {
      observer(report);
    }
  }

  // If a switch misses its part, the answers wait for a sweep to put it right.
  void update_multicast() {
    job_ = Job::kMulticastUpdate;
    if (!multicast_) {
      multicast_ = std::make_unique<MulticastUpdate>(queue_, *mastership.configuration);
    }
    multicast_->start(mastership.groups, [this, covered = std::ssize(ungranted_)](bool programmed) {
      job_ = Job::kNone;
      if (programmed) {
        std::for_each_n(ungranted_.begin(), covered,
                        [this](const Response& grant) { port_.send(grant.bytes, grant.to); });
        ungranted_.erase(ungranted_.begin(), ungranted_.begin() + covered);
      }
      // A stream of joins must not keep a sweep waiting.
      sweep_due |= !programmed;
      sweep_first_ = sweep_due;
    });
  }

  void check() {
    const WatchHandlers handlers{[this] { sweep_due = true; },
                                 [this] {
                                   job_ = Job::kNone;
                                   schedule_check();
                                 }};
    if (is_standby()) {
      job_ = Job::kCheck;
      poll_master(queue_, mastership.route_to_master, mastership.self, handlers);
    } else if (report.complete) {
      job_ = Job::kCheck;
      light_sweep(queue_, mastership.configuration->subnet, handlers);
    } else {
      sweep_due = true;
    }
  }

  void schedule_check() {
    if (!watching_) {
      return;
    }
    next_check_ = port_.now() + (is_standby() ? kMasterPollInterval : kLightSweepInterval);
    set_alarm();
  }

  // A check that is overdue needs no alarm: it starts when the job ends.
  void set_alarm() {
    queue_.wake_also_at(
        std::min(next_check_ > port_.now() ? next_check_ : kNever, reporter_.deadline()));
  }

  MadPort& port_;
  Options options_;
  SmpQueue queue_;
  Job job_ = Job::kNone;
  std::unique_ptr<Sweep> sweep_;  // the latest
  std::unique_ptr<MulticastUpdate> multicast_;
  std::unique_ptr<TableRead> table_read_;  // the latest
  Services services_;
  Subscriptions subscriptions_;
  Reporter reporter_{port_, subscriptions_};
  std::deque<Request> table_queries_;  // the first may be being read
  std::vector<Request> deferred_;      // until the sweep ends
  std::vector<Response> ungranted_;    // to joins and leaves, until the switches are programmed
  Picoseconds next_check_ = kNever;
  std::uint64_t requests_served_ = 0;
  PortState own_port_state_ = PortState::kInit;  // the first sweep needs no prompting
  bool watching_ = false;
  bool sweep_first_ = false;  // before the next multicast update
};

SubnetManager::SubnetManager(MadPort& port, Options options)
    : state_(std::make_unique<State>(port, std::move(options))) {}

SubnetManager::~SubnetManager() = default;

Lid SubnetManager::add_group(MulticastGroup group) {
  const Group* added = state_->mastership.groups.create(
      {.record = Group::default_record(), .fixed = std::move(group)});
  if (added == nullptr) {
    throw std::length_error("the switches have room for no more multicast groups");
  }
  return added->lid();
}

void SubnetManager::sweep() {
  state_->sweep_due = true;
  state_->advance();
}

void SubnetManager::keep_watch() {
  state_->keep_watch();
}

void SubnetManager::own_port_is(PortState state) {
  state_->own_port_is(state);
}

bool SubnetManager::sweeping() const {
  return state_->sweeping();
}

const SweepReport& SubnetManager::report() const {
  return state_->report;
}

void SubnetManager::on_sweep(std::function<void(const SweepReport&)> observer) {
  state_->observer = std::move(observer);
}

void SubnetManager::receive(wire::ConstBytes mad, const wire::MadAddress& from) {
  state_->receive(mad, from);
}

void SubnetManager::wake() {
  state_->wake();
}

}  // namespace verbena::sm
