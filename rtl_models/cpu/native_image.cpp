#include "verbena/rtl_models/cpu/native_image.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <stdexcept>
#include <utility>

#include "verbena/firmware/hal/image.hpp"
#include "verbena/rtl_models/cpu/native_coverage.hpp"
#include "verbena/rtl_models/cpu/native_guard.hpp"

namespace verbena::cpu {
namespace {

// Static variables belong to one chip, as they do in its RAM, so each chip keeps a copy of the
// library's, and swaps it in to run.
using Statics = std::vector<std::uintptr_t>;

// Not memcpy, which would report the red zones between the variables.
[[gnu::no_sanitize_address]] void copy_statics(const volatile std::uintptr_t* from,
                                               volatile std::uintptr_t* to, std::size_t words) {
  for (std::size_t i = 0; i < words; ++i) {
    to[i] = from[i];
  }
}

struct SharedObject {
  const hal::NativeImage* image = nullptr;
  std::span<std::uintptr_t> statics;
  std::uintptr_t load_address = 0;
  Statics at_power_on;
  Statics* swapped_in = nullptr;
};

class LoadedFirmware : public UserFirmware {
 public:
  LoadedFirmware(SharedObject& library, hal::Hal& hal)
      : library_(library),
        hal_(hal),
        statics_(library.at_power_on),
        storage_(std::aligned_alloc(library.image->alignment, library.image->size), std::free) {
    if (!storage_) {
      throw std::bad_alloc();
    }
    std::memset(storage_.get(), 0, library.image->size);
  }
  // The library's destructors run when the process exits, and must not find a chip's timers.
  virtual ~LoadedFirmware() {
    if (library_.swapped_in == &statics_) {
      copy_statics(library_.at_power_on.data(), library_.statics.data(), statics_.size());
      library_.swapped_in = nullptr;
    }
  }

  void boot() override {
    *library_.image->hook = hal::failure_hook;
    library_.image->hooks->hal = &hal_;
    firmware_ = library_.image->construct(storage_.get(), hal_);
    firmware_->boot();
  }
  void interrupt() override { firmware_->interrupt(); }
  void timer_expired() override { firmware_->timer_expired(); }
  void set_coverage(NativeCoverage* coverage) final {
    library_.image->hooks->block_counter = coverage;
  }
  void swap_in() final {
    Statics* const other = std::exchange(library_.swapped_in, &statics_);
    if (other == &statics_) {
      return;
    }
    if (other != nullptr) {
      copy_statics(library_.statics.data(), other->data(), statics_.size());
    }
    copy_statics(statics_.data(), library_.statics.data(), statics_.size());
  }

 private:
  SharedObject& library_;
  hal::Hal& hal_;
  Statics statics_;
  std::unique_ptr<void, void (*)(void*)> storage_;
  hal::Firmware* firmware_ = nullptr;  // never destroyed, as on a chip
};

// Whether one of the file's DT_NEEDED entries starts with `name`.
bool needs_library(Elf* elf, std::string_view name) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_DYNAMIC) {
      continue;
    }
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(elf_getdata(section, nullptr), i, &entry) != nullptr; ++i) {
      const char* const needed =
          entry.d_tag == DT_NEEDED ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : nullptr;
      if (needed != nullptr && std::string_view(needed).starts_with(name)) {
        return true;
      }
    }
  }
  return false;
}

// What can be told without loading the file, which runs code in it. Returns its segments.
std::vector<GElf_Phdr> inspect_shared_object(const std::filesystem::path& file) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(file, error);
  const int descriptor = error ? -1 : open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    throw std::invalid_argument(error ? error.message() : std::strerror(errno));
  }
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(descriptor, ELF_C_READ_MMAP, nullptr),
                                                elf_end);
  close(descriptor);
  GElf_Ehdr header;
  if (gelf_getehdr(elf.get(), &header) == nullptr) {
    throw std::invalid_argument("it is not an ELF file");
  }
  if (header.e_type != ET_DYN) {
    throw std::invalid_argument(header.e_machine == EM_RISCV
                                    ? "it is for RISC-V, and so needs cpu = \"riscv\""
                                    : "it is not a shared object");
  }
  std::vector<GElf_Phdr> segments(header.e_phnum);
  for (int i = 0; GElf_Phdr & segment : segments) {
    if (gelf_getphdr(elf.get(), i++, &segment) == nullptr ||
        segment.p_offset + segment.p_filesz > size) {
      throw std::invalid_argument("it is cut short");
    }
  }

  // AddressSanitizer ends a process that did not load it first.
  if (needs_library(elf.get(), "libasan.so") && dlsym(RTLD_DEFAULT, "__asan_init") == nullptr) {
    throw std::invalid_argument(
        "it is built with AddressSanitizer, so run verbena with "
        "LD_PRELOAD=$(g++ -print-file-name=libasan.so)");
  }
  return segments;
}

// What stays writable once the library is loaded.
std::span<std::uintptr_t> statics_of(std::uintptr_t load_address,
                                     const std::vector<GElf_Phdr>& segments) {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  for (const GElf_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0) {
      begin = std::max(begin, segment.p_vaddr);
      end = std::max(end, segment.p_vaddr + segment.p_memsz);
    } else if (segment.p_type == PT_GNU_RELRO) {
      begin = std::max(begin, segment.p_vaddr + segment.p_memsz);
    }
  }
  constexpr std::size_t kWord = sizeof(std::uintptr_t);
  begin -= begin % kWord;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return {reinterpret_cast<std::uintptr_t*>(load_address + begin),
          (std::max(begin, end) - begin + kWord - 1) / kWord};
}

// The programs that the simulator starts are not to run under a sanitizer's runtime.
void stop_preloading_sanitizer() {
  const char* const preload = std::getenv("LD_PRELOAD");
  if (preload != nullptr && std::strstr(preload, "libasan") != nullptr &&
      std::strpbrk(preload, ": ") == nullptr) {
    unsetenv("LD_PRELOAD");
  }
}

SharedObject& open_shared_object(const std::filesystem::path& file) {
  const std::vector<GElf_Phdr> segments = inspect_shared_object(file);
  void* const handle = dlopen(std::filesystem::absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    throw std::invalid_argument(dlerror());
  }
  const auto* image = static_cast<const hal::NativeImage*>(dlsym(handle, "verbena_firmware"));
  if (image == nullptr) {
    throw std::invalid_argument("none of its sources has VERBENA_FIRMWARE");
  }
  if (image->version != hal::NativeImage::kVersion) {
    throw std::invalid_argument(
        "it was built for another version of Verbena; rebuild it with this one");
  }
  static std::map<void*, SharedObject> libraries;  // they are never unloaded
  SharedObject& library = libraries[handle];
  if (library.image == nullptr) {
    link_map* map = nullptr;
    dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map));
    library = {image, statics_of(map->l_addr, segments), map->l_addr};
    library.at_power_on.resize(library.statics.size());
    copy_statics(library.statics.data(), library.at_power_on.data(), library.statics.size());
    stop_preloading_sanitizer();
    catch_host_faults(handle);
  }
  return library;
}

}  // namespace

NativeCpu::Image load_native_image(const std::filesystem::path& file, NodeType chip) {
  const auto name_of = [](NodeType type) { return type == NodeType::kSwitch ? "switch" : "NIC"; };
  try {
    SharedObject& library = open_shared_object(file);
    if (library.image->chip != chip) {
      throw std::invalid_argument(
          fmt::format("it was built for the {}", name_of(library.image->chip)));
    }
    return {[&library](hal::Hal& hal) { return std::make_shared<LoadedFirmware>(library, hal); },
            true, file, library.load_address};
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{} is no native firmware for the {}: {}",
                                            file.string(), name_of(chip), error.what()));
  }
}

}  // namespace verbena::cpu
