# All of this must also compile for a bare core: no heap, exceptions or RTTI, and of the standard
# library only <algorithm>, <array>, <bit>, <cstdint>, <optional>, <span> and what they include.
add_compile_options(-ffreestanding -fbuiltin -fno-exceptions -fno-rtti)

add_subdirectory(wire)
add_subdirectory(regs)
add_subdirectory(hal)
add_subdirectory(agents)
add_subdirectory(switch)
add_subdirectory(nic)
