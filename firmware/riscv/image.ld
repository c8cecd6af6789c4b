/* The core's RAM. The link fails if the stack, code and data together do not fit. */
MEMORY { ram (rwx) : ORIGIN = 0x80000000, LENGTH = __ram_size }

ENTRY(_start)
EXTERN(_start)

PHDRS { code PT_LOAD FLAGS(5); data PT_LOAD FLAGS(6); }

SECTIONS {
  /* Lowest, so that an overflow falls out of RAM before it can damage anything. */
  .stack (NOLOAD) : {
    __stack_bottom = .;
    . += __stack_size;
    __stack_top = .;
  } >ram :NONE

  .text : { *(.text.start) *(.text .text.*) } >ram :code
  .rodata : { *(.rodata .rodata.*) } >ram
  .init_array : ALIGN(4) {
    __init_array_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
    __init_array_end = .;
  } >ram

  .data : ALIGN(16) {
    *(.data .data.*)
    __global_pointer$ = . + 0x800;
    *(.srodata .srodata.* .sdata .sdata.*)
  } >ram :data
  .bss : ALIGN(16) {
    __bss_start = .;
    *(.sbss .sbss.* .bss .bss.* COMMON)
    . = ALIGN(4);
    __bss_end = .;
  } >ram

  /DISCARD/ : { *(.eh_frame .fini_array .fini_array.*) }
}

ASSERT(__stack_size >= 1024 && __stack_size % 16 == 0,
       "the stack must be a multiple of 16 bytes, and at least 1024")
