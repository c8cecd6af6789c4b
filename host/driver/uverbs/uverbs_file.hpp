#pragma once

#include "verbena/host/driver/device_files.hpp"
#include "verbena/host/driver/uverbs/objects.hpp"

namespace verbena::driver {

// /dev/infiniband/uverbsN, with the write() commands that the rxe provider uses.
class UverbsFile final : public File {
 public:
  explicit UverbsFile(const Opening& opening);
  ~UverbsFile() override;

  void write(wire::ConstBytes data) override;
  void command(wire::ConstBytes data, Descriptor channel, Done done) override;

 private:
  using Handle = std::uint32_t;
  using Objects = std::map<Handle, std::shared_ptr<Object>>;

  void chip_was_reset();

  void get_context(const Request& request);
  void query_device(const Request& request);
  void query_port(const Request& request);
  void alloc_pd(const Request& request);
  void dealloc_pd(const Request& request);

  // memory_commands.cpp
  void reg_mr(const Request& request);
  void rereg_mr(const Request& request);
  void dereg_mr(const Request& request);
  void range_unmapped(const Request& request);
  void alloc_mw(const Request& request);
  void dealloc_mw(const Request& request);
  void check_range(std::uint64_t start, std::uint64_t length, std::uint64_t iova) const;

  // queue_commands.cpp
  void create_comp_channel(const Request& request);
  void create_cq(const Request& request);
  void resize_cq(const Request& request);
  void req_notify_cq(const Request& request);
  void destroy_cq(const Request& request);
  void create_srq(const Request& request);
  void create_xsrq(const Request& request);
  void add_srq(const Request& request, const ib_uverbs_create_srq& in);
  void modify_srq(const Request& request);
  void query_srq(const Request& request);
  void destroy_srq(const Request& request);
  void move_ring(const std::shared_ptr<Context>& queue, const RingSpace::Ring& ring,
                 std::function<void(int error)> then);

  // qp_commands.cpp
  void create_qp(const Request& request);
  void modify_qp(const Request& request);
  void query_qp(const Request& request);
  void destroy_qp(const Request& request);
  void attach_mcast(const Request& request);
  void detach_mcast(const Request& request);
  void create_ah(const Request& request);
  void destroy_ah(const Request& request);
  void check_port(std::uint8_t port) const;

  template <class Kind>
  std::shared_ptr<Kind> get(Handle handle) const {
    const auto found = objects_->find(handle);
    require(found != objects_->end());
    std::shared_ptr<Kind> object = std::dynamic_pointer_cast<Kind>(found->second);
    require(object != nullptr);
    return object;
  }

  // Its handle will be next_handle_.
  template <class Kind>
  std::shared_ptr<Kind> make(std::uint64_t user_handle = 0) {
    auto context = std::make_shared<Kind>(verbs_);
    context->user_handle = user_handle;
    context->async_events = EventStream(async_events_);
    return context;
  }
  // The object is the file's from now, so that closing the file meanwhile destroys it.
  template <class Command>
  void create(std::shared_ptr<Context> context, const Command& order, const Answer& answer,
              const std::string& response) {
    verbs_.submit(order, [objects = std::weak_ptr(objects_), handle = add(std::move(context)),
                          answer, response](int error, const Command& /*done*/) {
      if (const auto table = objects.lock(); table && error != 0) {
        table->erase(handle);
      }
      answer(error, response);
    });
  }
  Handle add(std::shared_ptr<Object> object);
  // `response` is asked once no more events can come.
  void destroy(Handle handle, const std::shared_ptr<Context>& context, const Answer& answer,
               std::string (*response)(Context&) = nullptr);
  std::shared_ptr<EventFile::Queue> channel(Descriptor descriptor) const;

  Device& clock_;
  QueueDevice& device_;
  const DeviceState& state_;
  VerbsDevice& verbs_;
  Process& process_;
  Descriptor descriptor_;
  DeviceKind kind_;
  std::shared_ptr<RingSpace> rings_;
  std::shared_ptr<Objects> objects_ = std::make_shared<Objects>();
  std::shared_ptr<EventFile::Queue> async_events_;  // once there is a context
  std::map<Descriptor, std::weak_ptr<EventFile::Queue>> completion_channels_;
  AddressSpace space_{};
  Handle next_handle_ = 1;
  std::uint32_t domain_count_ = 0;
};

}  // namespace verbena::driver
