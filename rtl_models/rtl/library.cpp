#include "verbena/rtl_models/rtl/library.hpp"

#include <dlfcn.h>
#include <verilated_cov.h>

#include <list>

namespace verbena::rtl {
namespace {

template <class Function>
void find(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(library != nullptr ? dlsym(library, name) : nullptr);
  if (function == nullptr) {
    throw std::runtime_error(dlerror());
  }
}

}  // namespace

Library::Library(const Contract& its_contract, const std::filesystem::path& file)
    : contract(its_contract) {
  void* library = dlopen(absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  find(library, "verbena_create", create);
  find(library, "verbena_evaluate", evaluate);
  find(library, "verbena_trace", trace);
  find(library, "verbena_destroy", destroy);
  find(library, "verbena_state", state);
}

std::filesystem::path verilator_runtime() {
  Dl_info place{};
  dladdr(reinterpret_cast<void*>(&Verilated::productVersion), &place);
  return std::filesystem::canonical(place.dli_fname);
}

std::filesystem::path installed_rtl_folder() {
  return verilator_runtime().parent_path() / "rtl";
}

std::filesystem::path installed_source_folder() {
  return (installed_rtl_folder() / "../../../share/verbena/rtl").lexically_normal();
}

VerilatedContext& new_context() {
  static auto* const contexts = new std::list<VerilatedContext>;
  VerilatedContext& context = contexts->emplace_back();
  context.threads(1);
  context.traceEverOn(true);
  return context;
}

VerilatedContext& shared_context() {
  static VerilatedContext& context = new_context();
  return context;
}

void save_coverage(const std::filesystem::path& file) {
  shared_context().coveragep()->write(file.c_str());
}

}  // namespace verbena::rtl
