#pragma once

#include <memory>
#include <utility>

namespace verbena::link {

// Holds a block. The C++ model lies in place and is called directly, as every packet needs it.
template <class Interface, class Model>
class BlockSlot {
 public:
  explicit BlockSlot(std::unique_ptr<Interface> block) : other_(std::move(block)) {
    if (auto* model = dynamic_cast<Model*>(other_.get())) {
      model_ = std::move(*model);
      other_.reset();
    }
  }

  // Null if something stands in for it.
  Model* model() const { return other_ ? nullptr : &model_; }
  Interface* operator->() const { return other_ ? other_.get() : &model_; }

  template <class Call>
  auto operator()(Call call) const {
    if (other_) [[unlikely]] {
      return call(*other_);
    }
    return call(model_);
  }

 private:
  std::unique_ptr<Interface> other_;
  mutable Model model_;  // as with `other_`, even a query may clock the block
};

}  // namespace verbena::link
