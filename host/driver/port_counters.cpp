#include "verbena/host/driver/port_counters.hpp"

#include <span>
#include <utility>

#include "verbena/firmware/wire/performance.hpp"

namespace verbena::driver {

void PortCounters::refresh(std::function<void()> then) {
  if (state_.ports().empty()) {
    return then();
  }
  waiting_.push_back(std::move(then));
  ask();
}

void PortCounters::ask() {
  using namespace wire;
  if (waiting_.empty()) {
    return;
  }
  ++round_;
  unanswered_ = 0;
  for (const auto& [port, state] : state_.ports()) {
    for (const AttributeId attribute :
         {performance::port_counters::kId, performance::extended_counters::kId}) {
      Mad question{};
      mad::kBaseVersion.set(question, 1);
      mad::kClass.set(question, MadClass::kPerformance);
      mad::kClassVersion.set(question, 1);
      mad::kMethod.set(question, Method::kGet);
      mad::kTransactionId.set(question, round_);
      mad::kAttribute.set(question, attribute);
      performance::kPortSelect.set(performance::data(question), port);
      ++unanswered_;
      device_.post_command(port, question);
    }
  }
}

void PortCounters::answer_arrived(PortNumber port, const wire::Mad& answer) {
  using namespace wire::performance;
  if (unanswered_ == 0 || wire::mad::kTransactionId.get(answer) != round_) {
    return;
  }
  using Fields = std::span<const CounterField>;
  const bool is_extended = wire::mad::kAttribute.get(answer) == extended_counters::kId;
  for (const auto& [counter, field] :
       is_extended ? Fields(extended_counters::kFields) : Fields(port_counters::kFields)) {
    values_[{port, counter}] = field.get(data(answer));
  }
  if (--unanswered_ == 0) {
    for (const auto& then : std::exchange(waiting_, {})) {
      then();
    }
  }
}

std::uint64_t PortCounters::value(PortNumber port, PortCounter counter) const {
  const auto found = values_.find({port, counter});
  return found == values_.end() ? 0 : found->second;
}

}  // namespace verbena::driver
