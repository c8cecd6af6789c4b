#include "verbena/host/driver/pci/function_file.hpp"

#include <cerrno>
#include <cstring>

#include "verbena/host/driver/pci/function_abi.hpp"
#include "verbena/host/driver/pci/function_driver.hpp"
#include "verbena/host/driver/pci/iommu_domain.hpp"

namespace verbena::driver {
namespace {

class FunctionFile final : public File, private PciSlot::Owner {
 public:
  FunctionFile(FunctionDriver& function, Process& process, Descriptor descriptor)
      : function_(function),
        process_(process),
        descriptor_(descriptor),
        domain_(std::make_shared<IommuDomain>(process.memory())),
        slot_(function.lend(*this, domain_)) {}
  ~FunctionFile() override { function_.take_back(); }
  FunctionFile(const FunctionFile&) = delete;
  FunctionFile& operator=(const FunctionFile&) = delete;

  void write(wire::ConstBytes data) override {
    const auto access = request_in<function_abi::RegisterWrite>(data);
    slot_.write(access.address, access.value);
  }

  void command(wire::ConstBytes data, Descriptor /*channel*/, Done done) override {
    const auto access = request_in<function_abi::RegisterRead>(data);
    slot_.read(access.address, [access, done = std::move(done)](std::uint32_t value) {
      done({.response_address = access.response, .response = record_of(value)});
    });
  }

  void ioctl(std::uint32_t request, wire::Bytes argument) override {
    switch (request) {
      case function_abi::kMap:
        return domain_->map(request_in<function_abi::Mapping>(argument));
      case function_abi::kUnmap:
        return domain_->unmap(request_in<std::uint64_t>(argument));
      case function_abi::kReset:
        return slot_.reset_function(domain_);
      default:
        throw FileError(ENOTTY);
    }
  }

 private:
  using NoticeKind = function_abi::NoticeKind;

  template <class Request>
  static Request request_in(wire::ConstBytes bytes) {
    Request request{};
    if (bytes.size() != sizeof request) {
      throw FileError(EINVAL);
    }
    std::memcpy(&request, bytes.data(), sizeof request);
    return request;
  }

  template <class Record>
  static std::string record_of(const Record& record) {
    return {reinterpret_cast<const char*>(&record), sizeof record};
  }

  void tell(const function_abi::Notice& notice) {
    process_.deliver(descriptor_, record_of(notice));
  }

  void interrupt(std::uint32_t vector) override { tell({NoticeKind::kInterrupt, vector}); }
  void power_cycled() override { tell({NoticeKind::kChipReset}); }
  void dma_refused(const DmaAccess& fault) override {
    const NoticeKind cause = fault.space != kDriverSpace
                                 ? NoticeKind::kOtherSpace
                                 : domain_->refusal(fault.address, fault.bytes, fault.is_write)
                                       .value_or(NoticeKind::kMemoryGone);
    tell({cause, raw(fault.space), fault.address, fault.bytes, fault.is_write});
  }

  FunctionDriver& function_;
  Process& process_;
  Descriptor descriptor_;
  std::shared_ptr<IommuDomain> domain_;
  PciSlot& slot_;
};

}  // namespace

std::unique_ptr<File> open_function_file(FunctionDriver& function, Process& process,
                                         Descriptor descriptor) {
  if (const std::string cause = function.users().why_busy(); !cause.empty()) {
    throw FileError(EBUSY, "this host's NIC is busy: " + cause +
                               "; name another host with `verbena exec --host`");
  }
  return std::make_unique<FunctionFile>(function, process, descriptor);
}

}  // namespace verbena::driver
