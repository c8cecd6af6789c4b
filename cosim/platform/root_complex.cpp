#include "verbena/cosim/platform/root_complex.hpp"

#include "verbena/firmware/regs/pci_config.hpp"
#include "verbena/rtl_models/pcie/dma_extension.hpp"
#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace verbena::platform {

class RootComplex::ModuleThread final : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(ModuleThread);

  ModuleThread(const sc_core::sc_module_name& name, RootComplex& root)
      : sc_module(name), root_(root) {
    SC_THREAD(run);
  }

  void wake() { due_.notify(sim::delay_until(root_.calendar_.now())); }

 private:
  void run() {
    for (;; wait(due_)) {
      while (root_.has_due_access()) {
        root_.perform_access();
      }
    }
  }

  RootComplex& root_;
  sc_core::sc_event due_;
};

RootComplex::RootComplex(sim::Calendar& calendar, pcie::HostBus& bus)
    : calendar_(calendar), bus_(bus) {}

RootComplex::~RootComplex() = default;

void RootComplex::connect_chip(FunctionTarget& registers, FunctionInitiator& dma) {
  function_ = &registers;
  registers.get_base_port().bind(static_cast<tlm::tlm_bw_transport_if<>&>(*this));
  dma.get_base_port().bind(static_cast<tlm::tlm_fw_transport_if<>&>(*this));
}

void RootComplex::connect_module(FunctionTarget& registers, FunctionInitiator& dma) {
  connect_chip(registers, dma);
  module_thread_ =
      std::make_unique<ModuleThread>(sc_core::sc_gen_unique_name("root_complex"), *this);
}

void RootComplex::write(std::uint64_t address, std::uint32_t value) {
  post({.address = address, .value = value, .is_write = true});
}

void RootComplex::read(std::uint64_t address, std::function<void(std::uint32_t)> then) {
  post({.address = address, .then = std::move(then)});
}

void RootComplex::map(AddressSpace space, std::shared_ptr<HostMemory> memory) {
  spaces_[space] = std::move(memory);
}

void RootComplex::reset_function(std::shared_ptr<HostMemory> memory) {
  using regs::pci_config::DeviceControl;
  spaces_.clear();
  ++resets_under_way_;
  post({.address = DeviceControl::kPlace.address(),
        .value = DeviceControl{.function_reset = true}.encode(),
        .is_write = true,
        .then = [this, memory = std::move(memory)](std::uint32_t /*value*/) {
          if (--resets_under_way_ == 0) {
            map(kDriverSpace, memory);
          }
        }});
}

// Reads must still be answered, and a reset must still change the IOMMU.
void RootComplex::power_cycled() {
  to_function_.remove_if([](const RegisterAccess& access) { return !access.then; });
  if (owner_ != nullptr) {
    owner_->power_cycled();
  }
}

void RootComplex::post(RegisterAccess access) {
  access.due = calendar_.now() + bus_.latency();
  if (to_function_.empty() || to_function_.back().due != access.due ||
      access.due == calendar_.now()) {
    calendar_.at<&RootComplex::accesses_arrive>(access.due, this);
  }
  to_function_.push_back(std::move(access));
}

bool RootComplex::has_due_access() const {
  return !to_function_.empty() && to_function_.front().due <= calendar_.now();
}

void RootComplex::accesses_arrive() {
  if (module_thread_) {
    return module_thread_->wake();
  }
  while (has_due_access()) {
    perform_access();
  }
}

void RootComplex::perform_access() {
  RegisterAccess access = std::move(to_function_.front());
  to_function_.pop_front();
  if (!payload_) {
    payload_ = std::make_unique<tlm::tlm_generic_payload>();
  }
  payload_->set_command(access.is_write ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
  payload_->set_address(access.address);
  payload_->set_data_ptr(reinterpret_cast<unsigned char*>(&access.value));
  payload_->set_data_length(sizeof access.value);
  payload_->set_streaming_width(sizeof access.value);
  payload_->set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
  const Picoseconds arrival = calendar_.now();
  if (observer_ != nullptr && access.is_write) {
    observer_->register_accessed(arrival, true, access.address, access.value);
  }
  sc_core::sc_time delay = sim::delay_until(arrival);
  function_->get_base_export()->b_transport(*payload_, delay);
  if (access.is_write) {
    if (access.then) {
      access.then(access.value);
    }
    return;
  }
  access.value = payload_->is_response_ok() ? access.value : pci::kNoAnswer;
  if (observer_ != nullptr) {
    observer_->register_accessed(arrival, false, access.address, access.value);
  }
  access.due = std::max(sim::time_after(delay) + bus_.latency(),
                        to_host_.empty() ? Picoseconds{} : to_host_.back().due);
  calendar_.at<&RootComplex::answer_arrives>(access.due, this);
  to_host_.push_back(std::move(access));
}

void RootComplex::answer_arrives() {
  const RegisterAccess access = std::move(to_host_.front());
  to_host_.pop_front();
  access.then(access.value);
}

void RootComplex::b_transport(tlm::tlm_generic_payload& access, sc_core::sc_time& delay) {
  if (access.get_byte_enable_ptr() != nullptr) {
    return access.set_response_status(tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
  }
  if (!access.is_read() && !access.is_write()) {
    return access.set_response_status(tlm::TLM_OK_RESPONSE);
  }
  Picoseconds time = sim::time_after(delay);
  if (module_thread_) {
    // A posted write holds its initiator only until it has left.
    const pcie::Transfer transfer{access.get_data_length()};
    const Picoseconds done = access.is_write() ? bus_.book_write(time, transfer)
                                               : bus_.book_read(time, transfer) + bus_.round_trip();
    delay = sim::delay_until(done);
    time = access.is_write() ? done + bus_.latency() : done;
  }
  access.set_response_status(move_bytes(access, time) ? tlm::TLM_OK_RESPONSE
                                                      : tlm::TLM_ADDRESS_ERROR_RESPONSE);
}

bool RootComplex::move_bytes(tlm::tlm_generic_payload& access, Picoseconds time) {
  const std::uint64_t address = access.get_address();
  const wire::Bytes data(access.get_data_ptr(), access.get_data_length());
  const auto* const extension = access.get_extension<pcie::DmaExtension>();
  const AddressSpace space = extension != nullptr ? extension->space : kDriverSpace;
  if (space == kDriverSpace && access.is_write() && data.size() == sizeof(std::uint32_t)) {
    if (address == pci::kInterruptAddress) {
      calendar_.at<&RootComplex::interrupt_arrives>(time, this, regs::get_word(data));
      return true;
    }
    if (address == pci::kWakeAddress) {
      calendar_.at<&RootComplex::wake_arrives>(time, this);
      return true;
    }
  }

  const auto found = spaces_.find(space);
  const auto purpose = extension != nullptr ? extension->purpose : HostMemory::Purpose::kOther;
  const bool done =
      found != spaces_.end() && (access.is_write() ? found->second->write(address, data, purpose)
                                                   : found->second->read(address, data));
  const driver::DmaAccess what{space, address, access.get_data_length(), access.is_write()};
  if (observer_ != nullptr) {
    observer_->dma_done(time, what, !done);
  }
  if (!done && owner_ != nullptr && resets_under_way_ == 0) {
    owner_->dma_refused(what);
  }
  return done;
}

void RootComplex::interrupt_arrives(std::uint32_t vector) {
  if (observer_ != nullptr) {
    observer_->interrupted(calendar_.now(), vector);
  }
  if (owner_ != nullptr && resets_under_way_ == 0) {
    owner_->interrupt(vector);
  }
}

void RootComplex::wake_arrives() {
  if (load_driver_) {
    load_driver_();
  }
}

}  // namespace verbena::platform
